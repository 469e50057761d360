// Flavour: flavour. Toppings (several): toppings. City (options load late): city.
import Select from "react-select";
import AsyncSelect from "react-select/async";
import { mount, useReported } from "../react";

const options = (...labels: string[]) => labels.map((label) => ({ label, value: label.toLowerCase() }));

async function findCities(typed: string) {
  await new Promise((done) => setTimeout(done, 200));
  return options("Lima", "Lisbon", "London", "Osaka").filter((city) => city.value.startsWith(typed.toLowerCase()));
}

mount(() => {
  const [, setFlavour] = useReported("flavour", "");
  const [, setToppings] = useReported<string[]>("toppings", []);
  const [, setCity] = useReported("city", "");
  return (
    <>
      <label htmlFor="flavour">Flavour</label>
      <Select inputId="flavour" options={options("Chocolate", "Strawberry", "Vanilla")} onChange={(o) => setFlavour(o?.value ?? "")} />
      <label htmlFor="toppings">Toppings</label>
      <Select inputId="toppings" isMulti options={options("Nuts", "Sprinkles", "Syrup")} onChange={(all) => setToppings(all.map((o) => o.value))} />
      <label htmlFor="city">City</label>
      <AsyncSelect inputId="city" loadOptions={findCities} onChange={(o) => setCity(o?.value ?? "")} />
    </>
  );
});
