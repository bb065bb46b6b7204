// Shows the words that the model aligned, and highlights them in both posts.

function occurrences(root, words) {
  const ranges = [];
  const walker = document.createTreeWalker(root, NodeFilter.SHOW_TEXT);
  while (walker.nextNode()) {
    const node = walker.currentNode;
    if (!node.parentElement.closest("h1, .post")) continue;
    for (const found of node.data.matchAll(/[\p{L}\p{N}]+/gu)) {
      if (!words.includes(found[0].toLowerCase())) continue;
      const range = new Range();
      range.setStart(node, found.index);
      range.setEnd(node, found.index + found[0].length);
      ranges.push(range);
    }
  }
  return ranges;
}

function show(place, pairs) {
  place.replaceChildren(...pairs.map(([newer, older]) => {
    const chip = document.createElement("span");
    chip.className = "aligned";
    chip.textContent = newer === older ? newer : `${newer} ↔ ${older}`;
    return chip;
  }));
  const sides = ["asked", "target"].map((id, side) =>
    occurrences(document.getElementById(id), pairs.map((pair) => pair[side])));
  CSS.highlights?.set("aligned", new Highlight(...sides.flat()));
}

const place = document.getElementById("words");
if (place) {
  try {
    const { pairs, error } = await (await fetch(place.dataset.url)).json();
    if (pairs?.length) show(place, pairs);
    else place.textContent = error ?? "This site's model aligned no words.";
  } catch {
    place.textContent = "The words could not be loaded. Reload the page.";
  }
}
