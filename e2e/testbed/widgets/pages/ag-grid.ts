// A virtual grid of 10,000 rows: Invoice (INV-1...), Customer (Customer 1...) and the editable Amount (ten times
// the number). edits maps each edited invoice to its amount; clicked is the invoice of the last row clicked.
import { AllCommunityModule, createGrid, ModuleRegistry } from "ag-grid-community";
import { app, report } from "../page";

type Row = { invoice: string; customer: string; amount: number };

ModuleRegistry.registerModules([AllCommunityModule]);
app.innerHTML = `<div id="grid" style="height: 480px"></div>`;
const edits: Record<string, number> = {};
createGrid<Row>(document.getElementById("grid")!, {
  rowData: Array.from({ length: 10_000 }, (_, i) => ({ invoice: `INV-${i + 1}`, customer: `Customer ${i + 1}`, amount: (i + 1) * 10 })),
  columnDefs: [{ field: "invoice" }, { field: "customer" }, { field: "amount", editable: true }],
  onFirstDataRendered: ({ api }) => report({ rows: api.getDisplayedRowCount(), edits, clicked: "" }),
  onRowClicked: ({ data }) => report({ clicked: data?.invoice }),
  onCellValueChanged: ({ data }) => {
    if (data) edits[data.invoice] = data.amount;
    report({ edits });
  },
});
