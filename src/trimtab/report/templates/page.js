"use strict";
// What the pages' scripts share. Users' text reaches a document only as text nodes and canvas text.

const element = (id) => document.getElementById(id);
const make = (tag, textContent = "", properties = {}) => Object.assign(document.createElement(tag), { textContent }, properties);
const counted = (count, noun) => `${count.toLocaleString("en-US")} ${noun}${count === 1 ? "" : "s"}`;

// What is on view is kept after the address's #, so that Back, a reload and a link all show it again.
const address = {
  values: new URLSearchParams(location.hash.slice(1)),
  gesture: null,
  get: (key) => address.values.get(key) ?? "",

  // A run of changes with one `gesture`, such as typing, is one entry in the browser's history.
  set(changes, gesture = null) {
    const before = `${address.values}`;
    for (const [key, value] of Object.entries(changes)) {
      address.values.delete(key);
      for (const each of [value].flat()) if (each) address.values.append(key, each);
    }
    if (`${address.values}` === before) return;
    address.show();
    const continues = gesture && gesture === address.gesture;
    address.gesture = gesture;
    history[continues ? "replaceState" : "pushState"](null, "", `#${address.values}`);
  },

  // Each input and select is kept under its id, unless it has a handler of its own.
  follow(show) {
    const controls = [...document.querySelectorAll("input, select")].filter((control) => !control.oninput);
    for (const control of controls) control.oninput = () => address.set({ [control.id]: control.value }, control.type === "search" && control.id);
    address.show = () => {
      for (const control of controls) {
        const value = address.get(control.id), options = [...(control.options ?? [])];
        const chosen = options.find((each) => each.value === value) ?? options.find((each) => each.defaultSelected) ?? options[0];
        if (control.value !== (chosen?.value ?? value)) control.value = chosen?.value ?? value;
      }
      show();
    };
    onpopstate = () => {
      Object.assign(address, { values: new URLSearchParams(location.hash.slice(1)), gesture: null });
      address.show();
    };
    address.show();
  },
};
