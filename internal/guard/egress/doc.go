// Package egress is the proxy that every browser context is given. It owns the
// path from Chrome to the network: it judges the host, resolves it, judges the
// address and dials that same address. It holds no policy; judgements come in
// as functions.
//
// It must never connect to a refused destination or to one of belay's own
// ports, never send a write twice, and never answer a failed request by
// dropping the browser's connection, because Chrome takes that as leave to send
// the request again.
//
// # What the browser side must do
//
//   - Launch Chrome with --ignore-certificate-errors-spki-list set to
//     [Authority.SPKIHash]. Leave Config.Authority nil for a Chrome that was not
//     launched so.
//   - Create the context with proxyServer [Proxy.URL] and proxyBypassList
//     "<-loopback>".
//   - Enable Fetch with handleAuthRequests, and answer a Fetch.authRequired whose
//     challenge has source "Proxy" and origin [Proxy.URL] with
//     [Proxy.Credentials]. Chrome asks once, on the first page, and then uses
//     them for the context's sockets and workers too. Never give them to a
//     challenge whose source is "Server". (Checking the peer instead would cost
//     every connection a search of the system's socket table, in a different
//     way on each system.)
//   - To send a write at most once, call [Proxy.TerminateTLS] and, if it reports true,
//     add the header of a new [Ticket] to the paused request, in place of any
//     [TicketHeader] that it has. If it reports false, [Proxy.CutTunnels] is the
//     weaker substitute. Call TerminateTLS as early as the origin is known: it breaks
//     whatever is in flight in that origin's blind tunnels.
//   - Ask [Proxy.FaultOf] about a 502 or 403, and [Proxy.FaultBehind] about
//     ERR_TUNNEL_CONNECTION_FAILED, before reporting either as the site's doing.
//   - Call [Proxy.Rejudge] when a judgement has become stricter.
package egress
