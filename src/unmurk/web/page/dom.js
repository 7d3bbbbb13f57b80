// Names and messages only ever become text.

export const $ = (id) => document.getElementById(id);

// Only what differs is set, so that a selection, a click or an announcement is not disturbed.
export function set(element, properties) {
  for (const [name, value] of Object.entries(properties)) if (element[name] !== value) element[name] = value;
}

export const say = (element, text) => set(element, { textContent: text || "", hidden: !text });

export function fill(bar, share) {
  if (share) bar.value = share;
  else bar.removeAttribute("value");
}

// A row for each item, which keeps its place and its focus for as long as the item lasts.
export function renderRows(list, template, items, render) {
  const ids = new Set(items.map((item) => item.id));
  for (const row of [...list.children]) if (!ids.has(row.dataset.id)) row.remove();
  const rows = new Map([...list.children].map((row) => [row.dataset.id, row]));
  for (const item of items) {
    const row = rows.get(item.id) ?? list.appendChild(template.content.firstElementChild.cloneNode(true));
    row.dataset.id = item.id;
    render(row, item);
  }
}
