// Lists the texts, shapes and arrows that touch in each picture, and whatever sticks out of a picture or the page.
const faults = [];
const box = (element) => element.getBoundingClientRect();
const meet = (a, b) =>
  Math.min(a.right, b.right) - Math.max(a.left, b.left) > 0.5 && Math.min(a.bottom, b.bottom) - Math.max(a.top, b.top) > 0.5;
const within = (a, b) => a.left >= b.left && a.right <= b.right && a.top >= b.top && a.bottom <= b.bottom;
const pairs = (items) => items.flatMap((a, i) => items.slice(i + 1).map((b) => [a, b]));

function points(path) {
  const count = Math.ceil(path.getTotalLength() / 2);
  return Array.from({ length: count }, (_, i) => path.getPointAtLength(2 * i).matrixTransform(path.getScreenCTM()));
}

if (document.documentElement.scrollWidth > innerWidth) faults.push("the page scrolls sideways");
document.querySelectorAll(".zoom input").forEach((tick) => (tick.checked = true));
let checked = 0;
for (const picture of document.querySelectorAll("svg")) {
  const texts = [...picture.querySelectorAll("text")].map((text) => ({ name: text.textContent, at: box(text) }));
  const shapes = [...picture.querySelectorAll("[id^=shape] path")].map(box);
  const arrows = [...picture.querySelectorAll("[id^=arrow] path")].flatMap(points);
  checked += shapes.length;
  for (const [a, b] of pairs(texts)) if (meet(a.at, b.at)) faults.push(`${a.name} meets ${b.name}`);
  for (const [a, b] of pairs(shapes)) if (meet(a, b)) faults.push("two shapes meet");
  const crossed = (at) => arrows.some((p) => p.x > at.left + 1 && p.x < at.right - 1 && p.y > at.top + 1 && p.y < at.bottom - 1);
  if (shapes.some(crossed)) faults.push("an arrow crosses a shape");
  for (const { name, at } of texts) {
    if (!within(at, box(picture))) faults.push(`${name} is cut off`);
    if (shapes.some((shape) => meet(at, shape) && !within(at, shape))) faults.push(`${name} crosses a shape`);
    if (crossed(at)) faults.push(`an arrow crosses ${name}`);
  }
}
document.body.textContent = JSON.stringify({ faults, shapes: checked, scripts: document.scripts.length });
