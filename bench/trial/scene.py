"""Adds the draft orders that the tasks look up and change."""
import os
from decimal import Decimal

from proteus import Model, config

ORDERS = [
    ("PO-2101", "Boulder Hardware", [("Steel carabiner", 40, "8.50"), ("Chalk bag", 6, "14.25")]),
    ("PO-2102", "Alpine Rope Works", [("Static rope", 4, "120.00"), ("Steel carabiner", 12, "8.75")]),
    ("PO-2103", "Crag Textiles", [("Chalk bag", 25, "13.00")]),
    ("PO-2104", "Boulder Hardware", [("Static rope", 1, "125.00"), ("Steel carabiner", 33, "8.10")]),
]

config.set_trytond("sqlite:///" + os.environ["DB_NAME"])

for reference, supplier, lines in ORDERS:
    order = Model.get("purchase.purchase")(reference=reference)
    order.party, = Model.get("party.party").find([("name", "=", supplier)])
    for product, quantity, price in lines:
        line = order.lines.new()
        line.product, = Model.get("product.product").find([("name", "=", product)])
        line.quantity = quantity
        line.unit_price = Decimal(price)
    order.save()
