// Looks colours up in a table from the server. What the grade does is known only there.

// In place, by tetrahedral interpolation. `pixels` is RGBA, and `table` is (blue, green, red, 3).
export function lookUp(pixels, table) {
  const side = Math.round(Math.cbrt(table.length / 3));
  const scale = (side - 1) / 255.001;
  const [red, green, blue] = [3, 3 * side, 3 * side * side];
  for (let at = 0; at < pixels.length; at += 4) {
    const x = pixels[at] * scale, y = pixels[at + 1] * scale, z = pixels[at + 2] * scale;
    const r = x - (x | 0), g = y - (y | 0), b = z - (z | 0);
    const most = Math.max(r, g, b), least = Math.min(r, g, b), middle = r + g + b - most - least;
    const first = (x | 0) * red + (y | 0) * green + (z | 0) * blue;
    const last = first + red + green + blue;
    const second = first + (r === most ? red : g === most ? green : blue);
    const third = last - (b === least ? blue : g === least ? green : red);
    for (let channel = 0; channel < 3; channel++) {
      pixels[at + channel] =
        (1 - most) * table[first + channel] + (most - middle) * table[second + channel] +
        (middle - least) * table[third + channel] + least * table[last + channel];
    }
  }
}
