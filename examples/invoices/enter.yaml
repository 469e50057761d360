version: 1
name: enter-invoice
goal: Enter invoice {{number}} in the books, with its file.
start: http://127.0.0.1:8768/bills/new
account: books
login: {signed_in: 'button "Sign out"', helper: books-sign-in}
secrets: [books_password]
inputs:
  number: {type: string}
  date: {type: string, format: date}
  total: {type: number}
  file: {type: string}
  file_name: {type: string}
key: "{{number}}"                     # each invoice is entered once, ever
writes:
  - {request: POST /login, then: allow}
  - request: POST /bills
    then: approve                     # submit --approve covers a write that meets require
    once: true
    require: {number: "{{number}}", date: "{{date}}", total: "{{total}}", document: "{{file_name}}"}
done:
  at: /bills?number={{number}}
  text: 'Bill (?P<bill>B-\d+)'
  absent: No bills found
helper: enter-invoice
