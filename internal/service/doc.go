// Package service groups the parts of a daemon, each with one job and given only what it uses.
//
// They may import run, helper, session and what is below those. They must never import daemon or a front end.
package service
