// What a dataset's page is on, and what each of its parts was last drawn from, so that only those that differ are fetched again.

import { FILTER, current, queryOf } from "./address.js";

export const result = () => document.getElementById("result").dataset;
/** The address of a part of the result, with the filter and the named parts of the page's own. */
export const source = (part, ...names) => `${result().source}/${part}?${queryOf(...FILTER, ...names)}`;
export const isOpen = (...names) => Boolean(result().by && queryOf(...names));
export const view = () => current().get("view");
export const isQueue = () => view() === "queue";

export const drawn = {};

/** Whether `key` differs from the one that the part was last drawn from. Also stores the new key. */
export function differs(part, key) {
  const before = drawn[part];
  drawn[part] = key;
  return before !== key;
}

/** Likewise, and also after any edit of the result. */
export const isStale = (part, address) => differs(part, `${result().revision} ${address}`);
