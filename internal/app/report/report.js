
document.body.classList.add("scripted");
for (const data of document.querySelectorAll('script[type="application/json"]')) {
  const section = data.parentElement;
  section.group = new Group(section.querySelector(".charts"));
  section.group.update(JSON.parse(data.textContent));
}
for (const link of document.querySelectorAll(".events a")) {
  const [row, ...rows] = link.dataset.rows.split(" ").map(Number);
  link.addEventListener("click", () => document.getElementById("timeline")?.group.show(row, rows));
}
