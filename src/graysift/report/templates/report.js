// Sorting, searching, and opening a region. Users' names only ever become text nodes.

const comparisons = JSON.parse(document.getElementById("data").textContent);
const dialog = document.querySelector("dialog");
const inOrder = new Intl.Collator("en", { numeric: true }).compare;
let opened = null;

/** Sort by a column; a second click reverses it. Empty cells stay last, and ties keep their order. */
function sortBy(heading) {
  const was = heading.getAttribute("aria-sort");
  const order = was ? (was === "ascending" ? "descending" : "ascending") : heading.dataset.first;
  for (const other of heading.parentNode.cells) other.removeAttribute("aria-sort");
  heading.setAttribute("aria-sort", order);
  const body = heading.closest("table").tBodies[0];
  const keyed = [...body.rows].map((row) => {
    const cell = row.cells[heading.cellIndex];
    return { row, key: cell.dataset.value ?? cell.textContent.trim() };
  });
  const compare = heading.classList.contains("text") ? inOrder : (a, b) => a - b;
  const sign = order === "ascending" ? 1 : -1;
  keyed.sort((a, b) => (a.key === "") - (b.key === "") || sign * compare(a.key, b.key));
  body.replaceChildren(...keyed.map(({ row }) => row));
  heading.closest(".scroll").scrollTop = 0;
}

/** Keep the rows whose names, keys and cautions hold every word that was typed. */
function search(input) {
  const box = input.closest(".searchable");
  const words = input.value.toLowerCase().split(/\s+/);
  const rows = [...box.querySelector("tbody").rows];
  for (const row of rows) {
    const text = [...row.querySelectorAll(".text, .region")].map((each) => each.value ?? each.textContent).join(" ");
    row.hidden = !words.every((word) => text.toLowerCase().includes(word));
  }
  const found = rows.filter((row) => !row.hidden).length;
  box.querySelector("output").textContent = input.value ? `${found} of ${rows.length} rows` : "";
  box.querySelector(".scroll").scrollTop = 0;
}

/** The regions that Previous and Next follow: down the button's own column, as it stands. */
function neighbours(button) {
  const cell = button.closest("td");
  if (!cell) return [...button.closest(".names, [data-comparison]").querySelectorAll(".region")];
  const rows = [...cell.closest("tbody").rows].filter((row) => !row.hidden);
  return rows.flatMap((row) => [...row.cells[cell.cellIndex].querySelectorAll(".region")]);
}

const comparisonOf = (button) => comparisons[button.closest("[data-comparison]")?.dataset.comparison];

function openRegion(button) {
  const comparison = comparisonOf(button);
  const keys = [...new Set(neighbours(button).filter((each) => !each.disabled).map((each) => each.value))];
  opened = {
    comparison,
    regions: keys.map((key) => comparison.byKey.get(key)),
    place: keys.indexOf(button.value),
  };
  dialog.showModal();
  showRegion();
}

function showRegion() {
  const { comparison, regions, place } = opened;
  const region = regions[place];
  const fill = (selector, children) => dialog.querySelector(selector).replaceChildren(...children);
  fill("h2", [region.name]);
  fill("#region-finding", [region.finding && `${region.finding[0].toUpperCase()}${region.finding.slice(1)}.`]);
  fill("#region-about", [`${region.key} in ${comparison.name}. Values: ${region.plot.unit}.`]);
  fill(".legend", comparison.colours.map(([group, colour]) =>
    html("span", {}, html("span", { class: "dot", style: `background:${colour}` }), group)));
  fill(".cautions", region.cautions.map(([label, text]) =>
    html("li", {}, html("span", { class: "tag" }, label), ` ${text}`)));
  fill("tbody", region.methods.map(([method, ...cells]) =>
    html("tr", {}, html("td", { class: "text" }, method), ...cells.map((text) => html("td", {}, text)))));
  fill(".panels", drawPanels(region.plot, comparison, dialog.querySelector(".panels").clientWidth));
  dialog.querySelector("#sampled").hidden = !isSampled(region.plot);
  for (const button of dialog.querySelectorAll("[data-step]")) {
    button.disabled = !regions[place + Number(button.dataset.step)];
  }
}

function step(by) {
  if (!opened.regions[opened.place + by]) return;
  opened.place += by;
  showRegion();
}

// Of a wide table, only the best regions have boxplots in the page.
for (const comparison of comparisons) comparison.byKey = new Map(comparison.regions.map((each) => [each.key, each]));
for (const button of document.querySelectorAll(".region")) button.disabled = !comparisonOf(button)?.byKey.has(button.value);

document.addEventListener("click", ({ target }) => {
  const heading = target.closest("th[data-first]");
  const region = target.closest(".region") ?? target.closest(".ranking tr")?.querySelector(".region");
  if (heading) sortBy(heading);
  else if (region && !region.disabled) openRegion(region);
  else if (target.dataset.step) step(Number(target.dataset.step));
  else if (target.id === "close") dialog.close();
});
document.addEventListener("input", ({ target }) => search(target));
document.addEventListener("keydown", ({ key }) => {
  const by = { ArrowLeft: -1, ArrowRight: 1 }[key];
  if (dialog.open && by) step(by);
});
addEventListener("resize", () => dialog.open && showRegion());
