package demo

// Further accounts, with User's password and fewer rights.
const (
	Junior = "jun" // may request up to juniorLimit, and delete nothing
	Viewer = "val" // may change nothing
)

const juniorLimit Money = 500_00

func isAccount(name string) bool { return name == User || name == Junior || name == Viewer }

func (l login) mayWrite() bool { return l.User != Viewer }

func (l login) mayDelete() bool { return l.User == User }

func (l login) maySpend(total Money) bool { return l.User != Junior || total <= juniorLimit }
