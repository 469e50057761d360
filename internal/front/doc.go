// Package front groups the front ends: the ways in which a person, an agent or a program calls belay.
// They parse, call and print, and must never decide who may do what.
//
// They may import every other folder. Of the others, only agent imports one of them (tools).
package front
