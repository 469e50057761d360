version: 1
name: read-invoices
goal: List the supplier's invoices, and download each.
start: http://127.0.0.1:8767/invoices
account: supplier
login: {signed_in: 'button "Sign out"', helper: supplier-sign-in}
secrets: [supplier_password]
writes:
  - {request: POST /login, then: allow}
  - {request: "* /**", then: deny}    # it only reads
downloads: {to: inbox, types: [pdf], min: 0}
output:                               # one row for each invoice; enter.yaml takes these as its inputs
  type: array
  items:
    type: object
    properties:
      number: {type: string}
      date: {type: string, format: date}
      total: {type: number}
      file: {type: string}
      file_name: {type: string}
    required: [number, date, total, file, file_name]
helper: read-invoices
