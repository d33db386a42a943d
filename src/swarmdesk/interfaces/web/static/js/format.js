// Numbers, times and names as people read them.

const DAY = 86_400_000;
const compact = new Intl.NumberFormat("en", { notation: "compact", maximumFractionDigits: 1 });

export const count = (number) => compact.format(number);
export const plural = (number, noun) => `${count(number)} ${noun}${number === 1 ? "" : "s"}`;
export const dollars = (amount) => `$${amount.toFixed(amount > 0 && amount < 0.1 ? 4 : 2)}`;

/** `virtual_assistant` reads "Virtual assistant". */
export function label(name) {
  const words = name.replaceAll("_", " ");
  return words.charAt(0).toUpperCase() + words.slice(1);
}

export function duration(seconds) {
  if (seconds < 1) return `${Math.max(1, Math.round(seconds * 1000))} ms`;
  if (seconds < 60) return `${seconds.toFixed(1)} s`;
  return `${Math.floor(seconds / 60)} min ${Math.floor(seconds % 60)} s`;
}

export function size(bytes) {
  if (bytes < 1000) return `${bytes} B`;
  return bytes < 1e6 ? `${Math.round(bytes / 1000)} KB` : `${(bytes / 1e6).toFixed(1)} MB`;
}

/** A moment, given in seconds or as ISO 8601. */
export function when(moment) {
  const date = new Date(typeof moment === "number" ? moment * 1000 : moment);
  const time = date.toLocaleTimeString([], { hour: "numeric", minute: "2-digit" });
  const near = { "-1": "Tomorrow", 0: "Today", 1: "Yesterday" }[daysAgo(date)];
  const year = date.getFullYear() === new Date().getFullYear() ? undefined : "numeric";
  const day = date.toLocaleDateString([], { weekday: "short", day: "numeric", month: "short", year });
  return `${near ?? day}, ${time}`;
}

export function period(seconds) {
  const days = daysAgo(new Date(seconds * 1000));
  if (days < 2) return days < 1 ? "Today" : "Yesterday";
  return days < 7 ? "This week" : "Earlier";
}

function daysAgo(date) {
  return Math.round((new Date().setHours(0, 0, 0, 0) - new Date(date).setHours(0, 0, 0, 0)) / DAY);
}
