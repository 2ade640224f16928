/** In seconds. */
export const THRESHOLDS = { accuracy: 0.25, rollback: 1, step: 0.1, disagreement: 1, holdover: 4 * 3600 };
export type Thresholds = Readonly<Record<keyof typeof THRESHOLDS, number>>;

/** Writes a threshold, which must end its line: the comment is how the chart, or a person, finds it. */
export type Threshold = (name: keyof Thresholds) => string;

export const marking =
  (thresholds: Thresholds): Threshold =>
  (name) =>
    `${thresholds[name]} # threshold: ${name}`;
