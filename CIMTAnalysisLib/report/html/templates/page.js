"use strict";
// The address's fragment holds the whole state, such as #subject=003&show=used, so Back and reload keep it.
// Names and IDs reach the page only through textContent, so they stay text.
const CLIPS_PER_PAGE = 24;
const SUBJECTS_PER_PAGE = 6;
const FILTERS = ["subject", "file", "show", "site", "bin"];
const DECISIONS = { accept: "accepted", correct: "corrected", reject: "rejected" };
const byId = (id) => document.getElementById(id);
const form = byId("filters");
const dialog = byId("enlarged");
const naturally = new Intl.Collator("en", { numeric: true }).compare;
const clips = JSON.parse(byId("clips").textContent);
const visitsOf = groupBy(
  JSON.parse(byId("visits").textContent).map(([subject, visit, date, imt, change]) => ({ subject, visit, date, imt, change })),
  (visit) => visit.subject,
);
const ORDERS = new Map([
  ["thickest", (a, b) => (b.imt ?? -1) - (a.imt ?? -1)],
  ["thinnest", (a, b) => (a.imt ?? 99) - (b.imt ?? 99)],
  ["subject", (a, b) => naturally(a.subject ?? "", b.subject ?? "")],
]);
let state;
let pictures = [];
let pictureIndex = 0;
let typingIn = null;

function groupBy(items, keyOf) {
  const groups = new Map();
  for (const item of items) {
    const key = keyOf(item);
    if (!groups.has(key)) groups.set(key, []);
    groups.get(key).push(item);
  }
  return groups;
}

function add(parent, name, text = "", className = "") {
  return parent.appendChild(Object.assign(document.createElement(name), { textContent: text, className }));
}

const value = (name) => state.get(name) ?? "";
const joined = (parts) => parts.filter(Boolean).join(", ");
const siteOf = (clip) => joined([`${clip.side ?? ""} ${clip.site}`.trim(), clip.angle && `angle ${clip.angle}`]);
const counted = (count, noun) => `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;

function chosenClips() {
  const [subject, file, show, site, bin] = FILTERS.map((name) => value(name).trim());
  const chosen = clips.filter(
    (clip) =>
      (!subject || clip.subject === subject) &&
      (!file || clip.file.toLowerCase().includes(file.toLowerCase())) &&
      (!show || clip.tags.includes(show)) &&
      (!site || clip.site === site) &&
      (!bin || clip.bin === Number(bin)),
  );
  return ORDERS.has(value("sort")) ? chosen.sort(ORDERS.get(value("sort"))) : chosen;
}

function selectionInWords(count) {
  const chosenOption = (name) => value(name) && form.elements[name].selectedOptions[0]?.textContent;
  const bar = [...document.querySelectorAll("[data-bin]")].find((button) => button.dataset.bin === value("bin"));
  const filters = [
    value("subject") && `subject ${value("subject")}`,
    value("file") && `file name contains “${value("file")}”`,
    chosenOption("show"),
    value("site"),
    bar && `IMT ${bar.dataset.span}`,
  ].filter(Boolean);
  const share = `${count.toLocaleString("en")} of ${counted(clips.length, form.dataset.noun)}`;
  return `${share}${filters.length ? `: ${filters.join("; ")}` : ""}. ${form.elements.sort.selectedOptions[0]?.textContent ?? ""}.`;
}

function drawCard(parent, clip, isEnlarged = false) {
  const card = add(parent, "article");
  if (clip.overlay) {
    const holder = isEnlarged ? card : add(card, "button", "", "enlarge");
    Object.assign(add(holder, "img"), { src: clip.overlay, alt: `The traced wall of ${clip.file}` });
    if (!isEnlarged) {
      const index = pictures.push(clip) - 1;
      Object.assign(holder, { title: "Enlarge", onclick: () => enlarge(index) });
    }
  }
  add(card, "h3", clip.file);
  const about = add(card, "p", "", "quiet");
  if (clip.subject) {
    add(about, "button", `Subject ${clip.subject}`, "link").dataset.go = new URLSearchParams({ subject: clip.subject });
    about.append(", ");
  }
  about.append(joined([clip.visit && `visit ${clip.visit}`.replace(/^visit (?=visit)/i, ""), clip.date, siteOf(clip)]));
  const line = add(card, "p");
  add(line, "span", clip.status, `badge ${clip.status}`);
  if (clip.decision) add(line, "span", `${DECISIONS[clip.decision]} by a reader`, `badge ${clip.decision}`);
  if ("imt" in clip) add(line, "b", `${clip.imt.toFixed(3)} mm`);
  if ("quality" in clip) add(line, "span", ` quality ${clip.quality.toFixed(2)}`, "quiet");
  if (clip.exclusion) add(card, "p", `Not used: ${clip.exclusion}.`);
  for (const remark of clip.remarks) add(card, "p", remark, "quiet");
}

// A column for each visit and a row for each site.
function drawSubject(parent, [subject, own]) {
  const visits = [...(visitsOf.get(subject) ?? [])];
  const columns = groupBy(own, (clip) => {
    const named = visits.filter((visit) => visit.visit === (clip.visit ?? ""));
    const found = named.find((visit) => visit.date === (clip.date ?? "")) ?? named[0];
    return found ?? visits[visits.push({ visit: clip.visit ?? "", date: "", imt: null, change: null }) - 1];
  });
  const section = add(parent, "section", "", "subject");
  section.style.setProperty("--visits", visits.length);
  add(section, "h3", subject ? `Subject ${subject}` : "No subject");
  const table = add(add(section, "div"), "table");
  const heading = add(add(table, "thead"), "tr");
  for (const { visit, date, imt, change } of visits) {
    const cell = Object.assign(add(heading, "th"), { scope: "col" });
    add(cell, "b", joined([visit, date]) || "Visit");
    const signed = change !== null && `change ${change < 0 ? "−" : "+"}${Math.abs(change).toFixed(3)} mm`;
    add(cell, "p", joined([imt !== null && `CCA ${imt.toFixed(3)} mm`, signed]), "quiet");
  }
  const sites = [...form.elements.site.options].map((option) => option.value);
  const alongTheArtery = (a, b) =>
    naturally(a.side ?? "", b.side ?? "") || sites.indexOf(a.site) - sites.indexOf(b.site) || naturally(a.angle ?? "", b.angle ?? "");
  for (const site of new Set([...own].sort(alongTheArtery).map(siteOf))) {
    const body = add(table, "tbody");
    Object.assign(add(add(body, "tr"), "th", site, "site"), { colSpan: visits.length, scope: "rowgroup" });
    const row = add(body, "tr");
    for (const visit of visits) {
      const cell = add(row, "td");
      const here = (columns.get(visit) ?? []).filter((clip) => siteOf(clip) === site);
      if (!here.length) add(cell, "p", "None in this selection.", "quiet");
      for (const clip of here) drawCard(cell, clip);
    }
  }
}

function draw(isWhole = false) {
  state = new URLSearchParams(location.hash.slice(1));
  const bySubject = value("layout") === "visits" || value("subject").trim() !== "";
  for (const field of form.querySelectorAll("[name]")) {
    if (field.value !== value(field.name)) field.value = value(field.name);
  }
  Object.assign(form.elements.layout, { value: bySubject ? "visits" : "", disabled: value("subject").trim() !== "" });
  drawGroups();

  const chosen = chosenClips();
  const entries = bySubject ? [...groupBy(chosen, (clip) => clip.subject ?? "")] : chosen;
  const size = isWhole ? entries.length || 1 : bySubject ? SUBJECTS_PER_PAGE : CLIPS_PER_PAGE;
  const pageCount = Math.max(Math.ceil(entries.length / size), 1);
  const page = Math.min(Math.max(parseInt(value("page")) || 1, 1), pageCount);
  const cards = document.createDocumentFragment();
  pictures = [];
  for (const entry of entries.slice((page - 1) * size, page * size)) (bySubject ? drawSubject : drawCard)(cards, entry);
  byId("cards").replaceChildren(cards);
  byId("selection").textContent = selectionInWords(chosen.length);
  byId("position").textContent = `Page ${page} of ${pageCount}`;
  Object.assign(byId("previous"), { disabled: page === 1, onclick: () => turnTo(page - 1) });
  Object.assign(byId("next"), { disabled: page === pageCount, onclick: () => turnTo(page + 1) });
}

function drawGroups() {
  const menu = byId("by");
  if (!menu) return;
  menu.value = value("by");
  menu.selectedIndex = Math.max(menu.selectedIndex, 0);
  for (const table of document.querySelectorAll("[data-by]")) table.hidden = table.dataset.by !== menu.value;
}

function go(changes, isNewStep = true) {
  const next = new URLSearchParams(Object.entries({ ...Object.fromEntries(state), ...changes }).filter(([, text]) => text));
  // A whole address, since the report of an earlier run has a base element.
  const address = `${location.href.split("#")[0]}#${next}`;
  if (`${next}` !== `${state}`) history[isNewStep ? "pushState" : "replaceState"](null, "", address);
  typingIn = null;
  draw();
}

function showList() {
  byId("list").focus({ preventScroll: true });
  byId("list").scrollIntoView();
}

function turnTo(page) {
  go({ page });
  showList();
}

function selectOnly(filters) {
  go({ ...Object.fromEntries([...FILTERS, "page"].map((name) => [name, ""])), ...filters });
}

function enlarge(index) {
  pictureIndex = (index + pictures.length) % pictures.length;
  byId("picture").replaceChildren();
  drawCard(byId("picture"), pictures[pictureIndex], true);
  if (!dialog.open) dialog.showModal();
}

// A browser prints only the pictures that have loaded.
async function printSelection() {
  draw(true);
  await Promise.allSettled([...byId("cards").querySelectorAll("img")].map((image) => image.decode()));
  print();
}

form.onsubmit = (event) => event.preventDefault();
form.oninput = ({ target }) => {
  // A word that is typed is one step for Back, not one for each letter.
  go({ [target.name]: target.value, page: "" }, typingIn !== target);
  typingIn = target.type === "search" ? target : null;
};
form.elements.subject.addEventListener(
  "focus",
  () => byId("subjects").append(...[...visitsOf.keys()].sort(naturally).map((subject) => new Option(subject))),
  { once: true },
);
byId("by")?.addEventListener("input", ({ target }) => go({ by: target.value }));
byId("clear").onclick = () => selectOnly({});
byId("print").onclick = printSelection;
byId("close").onclick = () => dialog.close();
byId("earlier").onclick = () => enlarge(pictureIndex - 1);
byId("later").onclick = () => enlarge(pictureIndex + 1);
dialog.onkeydown = ({ key }) => {
  const step = { ArrowLeft: -1, ArrowRight: 1 }[key];
  if (step) enlarge(pictureIndex + step);
};
addEventListener("click", ({ target }) => {
  const filters = target.closest("[data-go]")?.dataset.go;
  if (filters === undefined) return;
  dialog.close();
  if (filters) selectOnly(Object.fromEntries(new URLSearchParams(filters)));
  showList();
});
addEventListener("popstate", () => {
  dialog.close();
  typingIn = null;
  draw();
});
addEventListener("beforeprint", () => draw(true));
addEventListener("afterprint", () => draw());
draw();
