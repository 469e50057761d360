// Name: name. City (v-model.lazy): city. Size: size. Gift wrap: gift. Courier and Pickup: shipping. Save: saved.
import { createApp, reactive, watchPostEffect } from "vue";
import { app, report } from "../page";

createApp({
  setup() {
    const form = reactive({ name: "", city: "", size: "s", gift: false, shipping: "courier", saved: 0 });
    watchPostEffect(() => report({ ...form }));
    return { form };
  },
  template: `
    <label>Name <input v-model="form.name"></label>
    <label>City <input v-model.lazy="form.city"></label>
    <label>Size <select v-model="form.size">
      <option value="s">Small</option><option value="m">Medium</option><option value="l">Large</option>
    </select></label>
    <label><input type="checkbox" v-model="form.gift"> Gift wrap</label>
    <label><input type="radio" value="courier" v-model="form.shipping"> Courier</label>
    <label><input type="radio" value="pickup" v-model="form.shipping"> Pickup</label>
    <button :disabled="!form.name" @click="form.saved++">Save</button>`,
}).mount(app);
