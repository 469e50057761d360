// The editor, which Quill leaves with no role or name (css=.ql-editor): text, without its last newline, and html.
import Quill from "quill";
import "quill/dist/quill.snow.css";
import { app, report } from "../page";

app.innerHTML = `<div><div id="editor" style="height: 200px"><p>First draft.</p></div></div>`;
const quill = new Quill("#editor", { theme: "snow" });
const send = () => report({ text: quill.getText().slice(0, -1), html: quill.getSemanticHTML() });
quill.on("text-change", send);
send();
