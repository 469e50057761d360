import { createElement, useEffect, useState, type FunctionComponent } from "react";
import { createRoot } from "react-dom/client";
import { app, report } from "./page";

export function mount(page: FunctionComponent): void {
  createRoot(app).render(createElement(page));
}

/** useState whose committed value is reported under key. */
export function useReported<T>(key: string, initial: T) {
  const pair = useState(initial);
  const [value] = pair;
  useEffect(() => report({ [key]: value }), [key, value]);
  return pair;
}
