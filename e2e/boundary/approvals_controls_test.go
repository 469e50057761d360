package boundary

import (
	"testing"

	"belay/e2e/harness"
	"belay/internal/op"
)

const ruledPage = `<title>Records</title>
<form onsubmit="event.preventDefault(); hit('erase')"><input aria-label="Reason"><button accesskey=e><b id=inner>Erase</b></button></form>
<a href="/effect/drop?id=7">Drop</a>
<label for=purge>Tidy up</label><button id=purge aria-label="Purge" onclick="hit('purge')">x</button>
<button role=combobox aria-label="Actions" aria-controls=menu onclick="menu.hidden = false">Actions</button>
<ul id=menu role=listbox hidden><li role=option onclick="hit('shred')">Shred</ul>
<p id=card draggable=true>Card</p><button ondragover="event.preventDefault()" ondrop="hit('bin')">Bin</button>
<iframe srcdoc="<button style='position:fixed;inset:0;width:100%' onclick=&quot;parent.hit('framed')&quot;>Erase</button>"></iframe>
<input aria-label="Command" oninput="hit('command')"><button onclick="fetch('/harmless')">Count</button>
<div id=far style="margin-top:3000px"><button style="width:80px;height:40px" onclick="hit('far')">Purge</button><button>Keep</button></div>
<script>
const hit = (what) => { new Image().src = '/effect/' + what + '?' + Math.random() };
onkeydown = (e) => { if ((e.ctrlKey || e.metaKey) && e.key === 's') { e.preventDefault(); hit('save') } };
</script>`

func ruledSite(t *testing.T, then string) (*harness.Belay, *harness.Witness) {
	b, site := harness.New(t), harness.NewWitness(t, "127.0.0.1")
	policy := "version: 1\ntripwire: {denials: 0}\nsites:\n  - origin: " + site.URL + "\n    writes:\n"
	for _, control := range []string{`button "Erase"`, `link "Drop"`, `button "Purge"`, `option "Shred"`, `button "Bin"`, `textbox "Command"`, `key "Control+s"`} {
		policy += "      - {control: '" + control + "', then: " + then + "}\n"
	}
	b.Policy(policy)
	b.OK("open", site.Page("/", ruledPage))
	return b, site
}

func TestThereIsNoWayRoundAControlRule(t *testing.T) {
	t.Parallel()
	b, site := ruledSite(t, "deny")
	for _, command := range [][]string{
		{"click", `form > button "Erase"`}, {"click", "css=#inner"}, {"click", "text=Tidy up"},
		{"press", "Enter", "--on", `textbox "Reason"`}, {"type", `textbox "Reason"`, "old\n"},
		{"press", "Space", "--on", `form > button "Erase"`}, {"press", "Alt+e"}, {"press", "Alt+Shift+E"},
		{"press", "Control+s"}, {"press", "cmd+S"}, {"fill", `textbox "Command"`, "x"},
		{"click", "css=#far", "--at", "20,20"}, {"click", "css=iframe", "--at", "20,20"}, {"click", "css=iframe"},
		{"drag", "css=#card", `button "Bin"`}, {"select", `combobox "Actions"`, "Shred"},
		{"tab", "new", site.URL + "/effect/drop?id=7#x"}, {"open", site.URL + "/effect/drop?id=7"},
	} {
		b.Want(op.StatusDenied, command...)
	}
	b.OK("scroll", "top")
	b.Stdin(`const {x, y} = box('button "Bin"'); mouse.click(x + 5, y + 5)`).Want(op.StatusDenied, "script")
	b.Stdin(`keyboard.down("Control"); try { press("s") } finally { keyboard.up("Control") }`).
		Want(op.StatusDenied, "script")
	b.OK("open", site.URL)
	b.OK("press", "Tab", "--on", `textbox "Reason"`)
	b.Want(op.StatusDenied, "press", "Enter")
	b.OK("click", `button "Count"`)
	b.OK("click", `button "Keep"`)
	b.OK("open", site.URL+"/elsewhere")
	b.Want(op.StatusDenied, "open", site.URL+"/effect/drop?id=7")
	site.Expect(1, "/harmless")
	site.Expect(0, "/effect/")
}

func TestAnApprovedControlIsWorkedOnce(t *testing.T) {
	t.Parallel()
	b, site := ruledSite(t, "approve")
	for _, test := range []struct {
		effect, shows string
		command       []string
	}{
		{"erase", `button "Erase"`, []string{"click", "css=#inner"}},
		{"save", "key=", []string{"press", "Control+s"}},
		{"command", `text="rm notes"`, []string{"fill", `textbox "Command"`, "rm notes"}},
		{"drop", `link "Drop"`, []string{"open", site.URL + "/effect/drop?id=7"}},
	} {
		id := b.Want(op.StatusWaiting, test.command...).Has(test.shows).Approval.ID
		site.Expect(0, "/effect/"+test.effect)
		b.Operator().OK("approve", id)
		b.OK("wait", "--approval", id)
		site.AwaitRequest("/effect/" + test.effect)
		b.Want(op.StatusWaiting, test.command...)
		site.Expect(1, "/effect/"+test.effect)
	}
}
