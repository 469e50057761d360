version: 1
name: purchase-request
goal: Request {{quantity}} 27-inch monitors for cost centre CC-42, reference {{ref}}.
start: http://127.0.0.1:8766/new
allow: [http://127.0.0.1:8766]        # every origin it may reach: redirects, frames, sockets too
inputs:                               # JSON Schema for each
  quantity: {type: integer, maximum: 5}
  ref: {type: string}
key: "{{ref}}"                        # business identity: one name and key commit once, ever
secrets: [erp_password]               # the only ones it may type
writes:                               # first match wins; a write that matches none waits for approval
  - request: POST /login
    then: allow                       # read | allow | approve | deny
  - request: POST /requests
    then: approve
    once: true
    require: {item: monitor-27, quantity: "{{quantity}}", ref: "{{ref}}", cost_centre: CC-42, total: {max: 800}}
    ignore: [csrf_token]              # may differ between the approval and the send
  - control: button "Delete"          # for effects that travel by GET or WebSocket
    then: deny
done:                                 # belay loads this itself, in a new tab; a toast is never enough
  at: /requests?ref={{ref}}
  text: 'Request (?P<number>PR-\d+)'
  absent: No requests found           # what proves that nothing was committed
