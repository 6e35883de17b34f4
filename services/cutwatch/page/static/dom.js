// Elements are built here alone, and text only ever becomes a text node.

export function h(selector, ...parts) {
  const [tag, ...classes] = selector.split(".");
  const element = document.createElement(tag || "div");
  element.classList.add(...classes);
  for (const part of parts.flat(Infinity)) {
    if (part?.constructor === Object) Object.assign(element, part);
    else if (part || part === 0) element.append(part);
  }
  return element;
}

const shown = new WeakMap();

// Builds again only when the data has changed, so that a button stays under the finger.
export function show(container, data, build) {
  const key = JSON.stringify(data);
  if (shown.get(container) === key) return;
  shown.set(container, key);
  container.replaceChildren(...[build(data)].flat(Infinity).filter(Boolean));
}

export function href(...path) {
  return `#/${path.map(encodeURIComponent).join("/")}`;
}

export function card(title, ...content) {
  return h("section.card", h("h2", title), content);
}

export function table(headings, rows, whenEmpty) {
  if (!rows.length) return h("p.quiet", whenEmpty);
  const body = rows.map((cells) => h("tr", cells.map((cell) => h("td", cell))));
  const head = h("tr", headings.map((heading) => h("th", heading)));
  return h(".scrolls", h("table", h("thead", head), h("tbody", body)));
}

export function field(label, control) {
  return h("label", h("span", label), control);
}

export function choice(name, options, value) {
  const items = options.map(([key, text]) => h("option", { value: key, selected: key === value }, text));
  return h("select", { name }, items);
}

// `submit` gets the form's values. If it throws, the dialog stays open and says why.
export function ask(title, content, verb, submit) {
  const problem = h("p.problem", { role: "alert" });
  const cancel = h("button", { type: "button", onclick: () => dialog.close() }, verb ? "Cancel" : "Close");
  const buttons = h(".buttons", cancel, verb && h("button.primary", verb));
  const form = h("form", h("h2", title), content, problem, buttons);
  const dialog = h("dialog", { onclose: () => dialog.remove() }, form);
  form.onsubmit = async (event) => {
    event.preventDefault();
    try {
      await submit(Object.fromEntries(new FormData(form)));
      dialog.close();
    } catch (error) {
      problem.textContent = error.message;
    }
  };
  document.body.append(dialog);
  dialog.showModal();
}

export function tell(title, text) {
  ask(title, h("p", text));
}
