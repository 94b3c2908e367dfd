const find = document.getElementById("find");
const skills = [...document.querySelectorAll("[data-groups]")].map((row) => [row, searched(row)]);

// The full sentences also say what a skill cannot do, so "network" would find them all.
function searched(row) {
  const copy = row.cloneNode(true);
  copy.querySelector("ul")?.remove();
  return copy.textContent.toLowerCase();
}

function filter() {
  const group = document.querySelector("nav :checked").value;
  const words = find.value.toLowerCase().split(/\s+/);
  for (const [row, text] of skills) {
    row.hidden = !(row.dataset.groups.split(" ").includes(group) && words.every((word) => text.includes(word)));
  }
  for (const part of document.querySelectorAll("#skills, #broken")) {
    part.hidden = !part.querySelector("[data-groups]:not([hidden])");
  }
  document.getElementById("nothing").hidden = skills.some(([row]) => !row.hidden);
}

document.querySelector("nav").addEventListener("input", filter);
document.querySelector("aside").addEventListener("click", (event) => {
  if (event.target.closest("a")) { // the skill that it leads to may be filtered out
    find.value = "";
    document.querySelector("nav input").checked = true;
    filter();
  }
});
