/** A matrix, row by row, with the loss's gradient in the same layout. */
export class Matrix {
  readonly value: Float64Array;
  readonly grad: Float64Array;

  constructor(
    readonly rows: number,
    readonly columns: number,
  ) {
    this.value = new Float64Array(rows * columns);
    this.grad = new Float64Array(rows * columns);
  }
}

/** The columns in which a row is not zero, in pairs: two at a time halves the passes over the output. */
function pairsIn(
  { value, columns }: Matrix,
  row: number,
  visit: (i: number, j: number, a: number, b: number) => void,
): void {
  let held = -1;
  for (let i = 0; i < columns; i++) {
    const input = value[row * columns + i] as number;
    if (!input) continue;
    if (held >= 0) visit(held, i, value[row * columns + held] as number, input);
    held = held < 0 ? i : -1;
  }
  if (held >= 0) visit(held, -1, value[row * columns + held] as number, 0);
}

/** Adds one row of x times the weights to that row of y. */
export function multiplyRow(x: Matrix, weights: Matrix, y: Matrix, row: number): void {
  pairsIn(x, row, (i, j, a, b) => {
    const { value: w, columns: width } = weights;
    const { value: out } = y;
    for (let k = row * width, end = k + width, p = i * width, q = Math.max(i, j) * width; k < end; k++) {
      out[k] = (out[k] as number) + a * (w[p++] as number) + b * (w[q++] as number);
    }
  });
}

/** Carries the gradient of one row of y back to the weights and to that row of x. */
export function differentiateRow(x: Matrix, weights: Matrix, y: Matrix, row: number): void {
  pairsIn(x, row, (i, j, a, b) => {
    const { value: w, grad: dw, columns: width } = weights;
    const { grad: dy } = y;
    let da = 0;
    let db = 0;
    for (let k = row * width, end = k + width, p = i * width, q = Math.max(i, j) * width; k < end; k++, p++, q++) {
      const slope = dy[k] as number;
      dw[p] = (dw[p] as number) + a * slope;
      dw[q] = (dw[q] as number) + b * slope;
      da += slope * (w[p] as number);
      db += slope * (w[q] as number);
    }
    add(x.grad, row * x.columns + i, da);
    if (j >= 0) add(x.grad, row * x.columns + j, db);
  });
}

export function add(values: Float64Array, index: number, amount: number): void {
  values[index] = (values[index] as number) + amount;
}

export function addScaled(
  to: Float64Array,
  start: number,
  factor: number,
  from: Float64Array,
  offset: number,
  count: number,
): void {
  for (let i = 0; i < count; i++) to[start + i] = (to[start + i] as number) + factor * (from[offset + i] as number);
}

export function dot(a: Float64Array, start: number, b: Float64Array, offset: number, count: number): number {
  let total = 0;
  for (let i = 0; i < count; i++) total += (a[start + i] as number) * (b[offset + i] as number);
  return total;
}

export function softmax(values: Float64Array, start: number, count: number): void {
  let [highest, total] = [Number.NEGATIVE_INFINITY, 0];
  for (let i = start; i < start + count; i++) highest = Math.max(highest, values[i] as number);
  for (let i = start; i < start + count; i++) {
    values[i] = Math.exp((values[i] as number) - highest);
    total += values[i] as number;
  }
  for (let i = start; i < start + count; i++) values[i] = (values[i] as number) / total;
}
