// What tests/test_book.py measures inside a page.

const elements = () => [...document.querySelectorAll("article.bd-article *")];
const excerpt = (element) => element.textContent.trim().slice(0, 60);

// A computed colour as [red, green, blue, alpha], each from 0 to 1.
function channels(colour) {
  const [red, green, blue, alpha = 1] = colour.match(/[\d.]+/g).map(Number);
  const full = colour.startsWith("rgb") ? 255 : 1;
  return [red / full, green / full, blue / full, alpha];
}

function paint([red, green, blue, alpha], behind) {
  return [red, green, blue].map((value, i) => alpha * value + (1 - alpha) * behind[i]);
}

function background(element) {
  if (!element) return [1, 1, 1];
  const own = channels(getComputedStyle(element).backgroundColor);
  return own[3] === 1 ? own.slice(0, 3) : paint(own, background(element.parentElement));
}

// Relative luminance and contrast, as WCAG 2 defines them.
function luminance(colour) {
  const linear = (value) => (value <= 0.04045 ? value / 12.92 : ((value + 0.055) / 1.055) ** 2.4);
  const [red, green, blue] = colour.map(linear);
  return 0.2126 * red + 0.7152 * green + 0.0722 * blue;
}

function contrast(element) {
  const behind = background(element);
  const text = paint(channels(getComputedStyle(element).color), behind);
  const both = [luminance(text) + 0.05, luminance(behind) + 0.05];
  return Math.max(...both) / Math.min(...both);
}

const hasText = (element) =>
  [...element.childNodes].some((node) => node.nodeType === Node.TEXT_NODE && node.data.trim());

// The text whose contrast with its background is under `least`, with that contrast.
window.faintText = (least) =>
  elements()
    .filter((element) => hasText(element) && !element.closest("style, script, .headerlink"))
    .map((element) => [excerpt(element), contrast(element)])
    .filter(([, ratio]) => ratio < least);

function scrollsByItself(element) {
  if (element.matches("article")) return false;
  const scrolls = ["auto", "scroll"].includes(getComputedStyle(element).overflowX);
  const fits = element.getBoundingClientRect().right <= innerWidth + 1;
  return (scrolls && fits) || scrollsByItself(element.parentElement);
}

// The text that reaches past the window's edge, outside any box that scrolls.
window.offTheSide = () =>
  elements()
    .filter((element) => element.getBoundingClientRect().right > innerWidth + 1)
    .filter((element) => !element.closest("mjx-assistive-mml") && !scrollsByItself(element))
    .map(excerpt);
