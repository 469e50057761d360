version: 1
mode: enforce
allow: [public, loopback, https://erp.corp.example]
remote: [http://127.0.0.1:3000]
sites:
  - origin: https://erp.corp.example
    automation: allowed
    cleared_by: Legal, ticket 4411
    in_page: false
    end_tls: false
    writes:
      - request: POST /payments
        then: approve
        require: {amount: {max: 1200.50}}
tenants:
  default: {}
  acme:
    allow: [https://*.acme.example]
files: {upload_from: [uploads], max_size: 20MB, clamd: "127.0.0.1:3310"}
approvals: {expire: 10m}
logins: {lifetime: 2d}
tripwire: {denials: 5}
recovery: {wait: 90s}
trace: {retention: 14d, sample: 0.05, bodies: true}
trust_ca: [corp.pem]
