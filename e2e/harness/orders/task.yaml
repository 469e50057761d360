version: 1
name: order
goal: Order the lines of {{ref}} from {{supplier}}, and release the order.
start: SITE/
inputs:
  ref: {type: string}
  supplier: {type: string, default: Acme}
  lines:
    type: array
    items: {type: object, properties: {product: {type: string}, quantity: {type: integer}, price: {type: number}}}
    default: [{product: Bolt, quantity: 3, price: 0.1}, {product: Nut, quantity: 2, price: 19.99}]
key: "{{ref}}"
helper: order
names:
  supplier: {operation: query.suppliers, items: data.suppliers, id: id, name: name}
  product: {operation: query.products, items: data.products, id: id, name: name}
writes:
  - {operation: "query.*", then: read}
  - step: create
    operation: mutation.createOrder
    then: approve
    let:
      order: body.variables.order
      total: sum(order.lines.map(l, decimal(l.quantity) * decimal(l.price)))
    check:
      - order.ref == input.ref
      - name("supplier", order.supplierId) == input.supplier
      - size(order.lines) == size(input.lines)
      - order.lines.all(i, l, name("product", l.productId) == input.lines[i].product)
      - order.lines.all(i, l, decimal(l.quantity) == decimal(input.lines[i].quantity))
      - order.lines.all(i, l, decimal(l.price) == decimal(input.lines[i].price))
      - total <= decimal(5000)
    show:
      Supplier: name("supplier", order.supplierId)
      Lines: 'order.lines.map(l, {"Product": name("product", l.productId), "Quantity": l.quantity, "Price": l.price})'
      Total: total
    keep:
      id: reply.json.data.createOrder.id
  - step: release
    operation: mutation.releaseOrder
    then: approve
    approved_with: create
    check: [body.variables.id == kept.id]
done:
  at: /order?ref={{ref}}
  text: 'Order (?P<number>\d+) released'
  absent: No such order
  partly:
    create: 'Order (?P<id>\d+) draft'
