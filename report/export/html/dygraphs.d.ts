// As much of the chart library as page.js uses.
declare class Dygraph {
  constructor(holder: HTMLElement, rows: (number | null)[][], options: object);
  updateOptions(options: object): void;
}
