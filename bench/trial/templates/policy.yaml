# For belay. Writes to loopback pass with no approval, as all of the peer's do. Nothing else can be reached.
version: 1
allow:
  - {{.Tryton}}
  - {{.Gitea}}
  - {{.Wiki}}
  - {{.WordPress}}
