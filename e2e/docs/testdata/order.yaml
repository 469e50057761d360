# The task that the case in docs/evaluation.md names.
version: 1
name: order
goal: Order {{quantity}} under the reference {{ref}}.
start: http://127.0.0.1:3000/new
inputs: {quantity: {type: integer}, ref: {type: string}}
done: {at: "/orders?ref={{ref}}", text: 'Order (?P<number>\d+)'}
