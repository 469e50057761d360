import { helper, document, download } from "belay";

export default helper({
  about: "List the supplier's invoices, and download each.",
  kind: "read",
  sites: ["http://127.0.0.1:8767"],
  input: {},
  run() {
    const listed = Array.from(document.querySelectorAll("tbody tr"), (row) =>
      Array.from(row.querySelectorAll("td"), (cell) => cell.innerText));
    return listed.map(([number, date, total]) => {
      const { path } = download({ role: "link", name: `Download ${number}`, exact: true }).value;
      return { number, date, total: Number(total), file: path, file_name: path.split(/[/\\]/).pop() };
    });
  },
});
