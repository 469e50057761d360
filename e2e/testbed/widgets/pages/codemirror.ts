// Source, which closes brackets and indents as one types: text.
import { basicSetup, EditorView } from "codemirror";
import { app, report } from "../page";

const editor = new EditorView({
  parent: app,
  doc: "let answer = 41;",
  extensions: [
    basicSetup,
    EditorView.contentAttributes.of({ "aria-label": "Source" }),
    EditorView.updateListener.of((update) => {
      if (update.docChanged) report({ text: update.state.doc.toString() });
    }),
  ],
});
report({ text: editor.state.doc.toString() });
