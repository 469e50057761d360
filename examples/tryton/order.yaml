version: 1
name: order
goal: Order the lines of {{ref}} from {{supplier}}, and confirm the order.
start: http://127.0.0.1:8000/#erp
account: tryton
login: {signed_in: 'link "Logout"', helper: tryton-sign-in}
secrets: [tryton_password]
inputs:
  ref: {type: string, pattern: '^[\w-]+$'}    # it is put into a search
  supplier: {type: string}
  date: {type: string, format: date}
  lines:
    type: array
    items: {type: object, properties: {product: {type: string}, quantity: {type: integer}, price: {type: number}}}
key: "{{ref}}"
names:
  supplier: {operation: model.party.party.search_read, items: result, id: id, name: rec_name}
  product: {operation: model.product.product.search_read, items: result, id: id, name: rec_name}
  order: {operation: model.purchase.purchase.read, items: result, id: id, name: reference}
writes:
  - {operation: [common.db.login, "*.device.renew", "*.view_tree_state.set"], then: allow}
  - operation: ["*.list*", "*.read", "*.search*", "*_search", "*.get*", "*_get", "*.on_change*", "*.resources"]
    then: read
  - {request: POST /erp/bus, then: read}
  - step: create
    operation: model.purchase.purchase.create
    then: approve
    ignore: ["params[1].client"]    # new with each load of the page
    let:
      order: body.params[0][0]
      lines: >-
        order.lines[0][1].map(l, {"product": name("product", l.product), "quantity": l.quantity, "price": decimal(l.unit_price.decimal)})
      total: sum(lines.map(l, l.quantity * l.price))
    check:
      - size(body.params[0]) == 1 && size(order.lines) == 1 && order.lines[0][0] == "create"
      - order.reference == input.ref
      - name("supplier", order.party) == input.supplier
      - input.date.split("-").map(n, int(n)) == ["year", "month", "day"].map(part, order.purchase_date[part])
      - lines == input.lines
      - total <= 5000
    show: {Supplier: 'name("supplier", order.party)', Lines: lines, Total: total}
  - {step: quote, operation: model.purchase.purchase.quote, then: approve, approved_with: create,
     check: &this-order ['body.params[0].map(id, name("order", id)) == [input.ref]']}
  - {step: confirm, operation: model.purchase.purchase.confirm, then: approve, approved_with: create, check: *this-order}
done:
  at: /#erp/model/purchase.purchase;domain=[["reference","%3D","{{ref}}"]]
  text: '(?s)Description\s+(?P<number>\d+)\s.*(Confirmed|Processing|Done)'
  absent: _ / 0
  partly: {create: Draft, quote: Quotation}
helper: order
