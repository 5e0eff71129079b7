// Finds classes by what was typed.

export const byName = new Intl.Collator(undefined, { numeric: true }).compare;

const fold = (text) => text.normalize("NFKD").replace(/\p{M}/gu, "").toLowerCase();
const squeeze = (text) => fold(text).replace(/[\s_.-]+/g, "");

// In shorter names one wrong letter usually makes another word.
const SHORTEST_WITH_TYPO = 4;

// One letter added, dropped or changed, or two swapped.
function isTypo(a, b) {
  if (Math.min(a.length, b.length) < SHORTEST_WITH_TYPO || /\d/.test(a + b)) return false;
  let at = 0;
  while (at < a.length && a[at] === b[at]) at += 1;
  const restsAgree = (i, j) => a.slice(at + i) === b.slice(at + j);
  const isSwap = a[at] === b[at + 1] && a[at + 1] === b[at] && restsAgree(2, 2);
  return restsAgree(1, 0) || restsAgree(0, 1) || restsAgree(1, 1) || isSwap;
}

// The class that `typed` spells out, if need be in other capitals.
export function named(classes, typed) {
  const alike = classes.filter(({ name }) => name.toLowerCase() === typed.toLowerCase());
  return alike.find(({ name }) => name === typed) ?? (alike.length === 1 ? alike[0] : undefined);
}

// The classes that `typed` may mean, likeliest first. Accents, capitals and separators are ignored.
export function matches(classes, typed) {
  const [whole, words] = [squeeze(typed) || typed, fold(typed).split(/\s+/)];
  const holdsWords = (text) => words.every((word) => fold(text).includes(word));
  const tests = [
    ({ name }) => name === typed,
    ({ name }) => squeeze(name) === whole,
    ({ name }) => fold(name).startsWith(words[0]) && holdsWords(name),
    ({ name }) => holdsWords(name) || squeeze(name).includes(whole),
    ({ name }) => isTypo(squeeze(name), whole),
    ({ description }) => holdsWords(description ?? ""),
  ];
  return classes
    .map((each) => ({ each, rank: tests.findIndex((test) => test(each)) }))
    .filter(({ rank }) => rank >= 0)
    .sort((a, b) => a.rank - b.rank || byName(a.each.name, b.each.name))
    .map(({ each }) => each);
}
