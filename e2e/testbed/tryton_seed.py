"""Fills a new Tryton database with what a buyer needs to enter an order."""
import os
from decimal import Decimal

from proteus import Model, config

SUPPLIERS = ["Alpine Rope Works", "Boulder Hardware", "Crag Textiles"]
PRODUCTS = {"Static rope": "120.00", "Steel carabiner": "8.50", "Chalk bag": "14.25"}

settings = config.set_trytond("sqlite:///" + os.environ["DB_NAME"])

# These need the connection above.
from trytond.modules.account.tests.tools import create_chart, create_fiscalyear, get_accounts
from trytond.modules.account_invoice.tests.tools import set_fiscalyear_invoice_sequences
from trytond.modules.company.tests.tools import create_company, get_company

create_company()
company = get_company()
set_fiscalyear_invoice_sequences(create_fiscalyear(company)).click("create_period")
create_chart(company)
accounts = get_accounts(company)

for name in SUPPLIERS:
    Model.get("party.party")(name=name).save()

category = Model.get("product.category")(name="Gear", accounting=True)
category.account_expense = accounts["expense"]
category.account_revenue = accounts["revenue"]
category.save()
unit, = Model.get("product.uom").find([("name", "=", "Unit")])
for name, price in PRODUCTS.items():
    template = Model.get("product.template")(name=name, type="goods", account_category=category)
    template.default_uom = unit
    template.purchasable = True
    template.list_price = Decimal(price)
    template.products[0].cost_price = Decimal(price)
    template.save()

# Otherwise the first sign-in opens the configuration wizard.
for item in Model.get("ir.module.config_wizard.item").find([]):
    item.state = "done"
    item.save()
User = Model.get("res.user")
admin, = User.find([("login", "=", "admin")])
User.write([admin.id], {"actions": [("remove", [action.id for action in admin.actions])]}, settings.context)
