// Fetched text reaches the page only as text nodes, never as markup.
(async () => {
  const byId = (id) => document.getElementById(id);
  const [table, search, more, status] = ["records", "search", "more", "shown"].map(byId);
  const headings = [...table.tHead.rows[0].cells].slice(1).map((cell) => cell.textContent);

  async function unpack(base64) {
    const text = atob(base64);
    const bytes = new Uint8Array(text.length);
    for (let i = 0; i < text.length; i++) bytes[i] = text.charCodeAt(i);
    const stream = new Response(bytes).body.pipeThrough(new DecompressionStream("deflate"));
    const lines = (await new Response(stream).text()).split("\n");
    return lines.filter(Boolean).map((line) => JSON.parse(line));
  }

  function element(tag, properties, ...children) {
    const made = Object.assign(document.createElement(tag), properties);
    made.append(...children);
    return made;
  }

  function draw([title, url, visitable, file, remark, ...cells]) {
    const linked = (text, href) => (href ? element("a", { href }, text) : text);
    const name = element("td", {}, linked(title, file));
    name.append(element("small", {}, linked(url, visitable && url)));
    if (remark) name.append(element("small", {}, element("i", {}, remark)));
    const row = element("tr", {}, name);
    cells.forEach((text, i) => {
      row.appendChild(element("td", {}, text)).dataset.name = headings[i];
    });
    return row;
  }

  const rows = await unpack(byId("rows").textContent);
  const texts = rows.map(([title, url, , , remark, type]) =>
    `${title} ${url} ${remark} ${type ?? ""}`.toLowerCase());
  const FIRST = 25;
  let limit = FIRST;

  function show() {
    const words = search.value.toLowerCase().split(/\s+/).filter(Boolean);
    const found = rows.filter((_, i) => words.every((word) => texts[i].includes(word)));
    const shown = found.slice(0, limit);
    table.tBodies[0].replaceChildren(...shown.map(draw));
    more.hidden = shown.length === found.length;
    const total = `${found.length.toLocaleString("en")}${words.length ? " that match" : ""}`;
    status.textContent = found.length ? `Showing ${shown.length} of ${total}.` : "No record matches.";
  }

  search.addEventListener("input", () => { limit = FIRST; show(); });
  more.addEventListener("click", () => { limit += 100; show(); });
  search.hidden = false;
  show();
})();
