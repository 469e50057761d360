// Package take ends the process, while it is initialised, if the daemon takes its command by the shortcut.
//
// Go initialises packages in the order of their import paths as their imports become
// ready, so this one runs right after package os. It must import nothing heavier.
package take
