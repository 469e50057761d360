// Package eval groups what measures belay and its agents: the suite of cases, the lab, MiniWoB++ and the demo site.
// No other code may depend on them, except the commands that start them.
//
// They may import every folder but front and guard.
package eval
