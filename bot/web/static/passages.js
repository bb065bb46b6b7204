// A long answer scrolls in its own box, so its marked passage is brought into sight there.
function showPassages() {
  for (const post of document.querySelectorAll(".post:has(mark)")) {
    const [box, marks] = [post.getBoundingClientRect(), post.querySelectorAll("mark")];
    const { top } = marks[0].getBoundingClientRect();
    const { bottom } = marks[marks.length - 1].getBoundingClientRect();
    if (bottom > box.bottom) post.scrollTop += top - box.top - Math.max(4, (box.height - (bottom - top)) / 2);
  }
}
showPassages();
addEventListener("load", showPassages); // Pictures move it.

for (const others of document.querySelectorAll("details.answers")) {
  others.addEventListener("toggle", () => others.open && others.scrollIntoView({ block: "nearest" }));
}
