// Sizes, times and settings as people say them.

export const VERBS = { water: "Underwater", dark: "Dark", deflicker: "Flicker", none: "Colour only" };
const percent = (value) => `${Math.round(value * 100)}%`;
const signed = (text) => (Number(text) > 0 ? `+${text}` : Number(text) ? text.replace("-", "−") : "0");
const hundredths = (value) => signed((value * 100).toFixed(0));
export const SLIDERS = { strength: percent, exposure: (stops) => signed(stops.toFixed(2)), warmth: hundredths, tint: hundredths, saturation: percent, contrast: percent };

export const isActive = (job) => job.status === "waiting" || job.status === "working";
export const sentence = (text) => text.replace(/^(cannot|kept|converted|compiling|carrying|starting|white|deinterlaced|nothing|the) /, (word) => word[0].toUpperCase() + word.slice(1));
export const whiteTime = (white) => (white.split("@")[1] ?? "0").split(":").reduce((sum, part) => 60 * sum + Number(part), 0);
export const others = (choices) => Object.entries(choices.others).map(([name, value]) => `${name.replaceAll("_", " ")} ${value}`);

export function size(bytes) {
  const power = Math.min(3, Math.max(1, Math.floor(Math.log10(bytes) / 3)));
  return `${Number((bytes / 1000 ** power).toPrecision(2))} ${["kB", "MB", "GB"][power - 1]}`;
}

export function duration(seconds) {
  if (seconds < 90) return `${Math.max(1, Math.round(seconds))} s`;
  return seconds < 5400 ? `${Math.round(seconds / 60)} min` : `${(seconds / 3600).toFixed(1)} h`;
}

export function clock(seconds) {
  const tenths = Math.round(seconds * 10);
  return `${Math.floor(tenths / 600)}:${((tenths % 600) / 10).toFixed(1).padStart(4, "0")}`;
}

export function some(names, most = 4) {
  return names.slice(0, most).join(", ") + (names.length > most ? ` and ${names.length - most} more` : "");
}

// The verb, and whatever is not at its default.
export function label(choices, defaults) {
  const moved = Object.entries(SLIDERS).filter(([name]) => choices[name] !== defaults[name]);
  const parts = [
    VERBS[choices.verb],
    choices.preset !== defaults.preset && choices.preset,
    ...moved.map(([name, format]) => `${name} ${format(choices[name])}`),
    choices.despeckle && "no backscatter",
    choices.denoise && "no noise",
    choices.white && `white at ${clock(whiteTime(choices.white))}`,
    choices.lut,
    ...others(choices),
  ];
  return parts.filter(Boolean).join(" · ");
}
