// Progressive enhancement: live inbox updates, countdowns and keyboard shortcuts. Every page works without it.

const RETRY_DELAY_MILLISECONDS = 3000;
const URGENT_THRESHOLD_SECONDS = 300;

/** @type {WeakMap<Element, number>} Each countdown's deadline, in milliseconds on the browser's clock. */
const deadlines = new WeakMap();

/**
 * @param {string} selector
 * @param {ParentNode} root
 * @returns {HTMLElement[]}
 */
function queryAll(selector, root = document) {
  return [...root.querySelectorAll(selector)].filter((element) => element instanceof HTMLElement);
}

/** @param {number} seconds */
function formatTimeLeft(seconds) {
  if (seconds <= 0) return "no time left";
  /** @type {[number, string][]} */
  const units = [
    [86400, "day"],
    [3600, "hour"],
    [60, "minute"],
  ];
  const [unitSeconds, unit] = units.find(([threshold]) => seconds >= threshold) ?? [1, "second"];
  const count = Math.floor(seconds / unitSeconds);
  return `${count} ${unit}${count === 1 ? "" : "s"} left`;
}

function updateTimeElements() {
  for (const time of queryAll("time:not([title])")) {
    time.title = new Date(time.getAttribute("datetime") ?? "").toLocaleString();
  }
  for (const time of queryAll("time[data-seconds-left]")) {
    const deadline = deadlines.get(time) ?? Date.now() + Number(time.dataset.secondsLeft) * 1000;
    deadlines.set(time, deadline);
    const seconds = Math.round((deadline - Date.now()) / 1000);
    if (time.textContent !== formatTimeLeft(seconds)) time.textContent = formatTimeLeft(seconds);
    time.classList.toggle("urgent", seconds < URGENT_THRESHOLD_SECONDS);
  }
}

/**
 * Fetches `url` as text. If the session has ended, navigates to the sign-in page, which removes the displayed text.
 * @param {string} url
 */
async function fetchText(url) {
  const response = await fetch(url);
  if (response.redirected) location.replace(response.url.replace(/\?.*/, ""));
  if (response.redirected || response.status >= 500 || response.status === 429) {
    throw new Error(`fetch failed: status=${response.status}, redirected=${response.redirected}`);
  }
  return response.text();
}

/** @param {string} url */
async function fetchDocument(url) {
  return new DOMParser().parseFromString(await fetchText(url), "text/html");
}

/** @param {string} message */
function announceStatus(message) {
  const [liveRegion] = queryAll("#news");
  if (liveRegion) liveRegion.textContent = message;
}

/**
 * Updates `card` with its request's final status. It keeps its height, so that no other card's buttons shift.
 * @param {HTMLElement} card
 */
async function updateResolvedCard(card) {
  const updatedCard = (await fetchDocument(card.dataset.detailUrl ?? "")).getElementById(card.id);
  if (updatedCard?.hasAttribute("data-pending")) return;
  const isDecider = card.querySelector("button[value=approve]") !== null;
  card.style.minHeight = `${card.offsetHeight}px`;
  card.removeAttribute("data-pending");
  card.replaceChildren(...(updatedCard?.children ?? queryAll(":scope > header", card)));
  const status = updatedCard ? queryAll("header .status", card)[0]?.textContent?.toLowerCase() : "gone";
  const wasDecided = isDecider && ["approved", "denied", "read"].includes(status ?? "");
  const message = wasDecided ? "Someone else has decided this first." : `This request is now ${status}.`;
  if (isDecider || !updatedCard) {
    card.append(Object.assign(document.createElement("p"), { className: "notice caution", textContent: message }));
  }
  announceStatus(message);
}

/**
 * Updates the page without replacing pending cards, whose forms may hold input. Returns the new inbox version.
 * @param {HTMLElement} cardList
 */
async function refreshInbox(cardList) {
  const page = await fetchDocument(cardList.dataset.refreshUrl ?? location.href);
  for (const card of queryAll("[data-pending]", cardList)) {
    if (!page.getElementById(card.id)?.hasAttribute("data-pending")) await updateResolvedCard(card);
  }
  for (const card of queryAll("#cards > .request", page).filter(({ id }) => !document.getElementById(id))) {
    card.classList.add("new");
    cardList.insertBefore(card, cardList.querySelector(":scope > .empty"));
    announceStatus(`New: ${card.querySelector("h2")?.textContent}`);
  }
  for (const id of ["rest", "waiting"]) {
    document.getElementById(id)?.replaceWith(page.getElementById(id) ?? "");
  }
  document.title = page.title;
  return page.getElementById("cards")?.dataset.inboxVersion;
}

/** @param {HTMLElement} cardList */
async function pollInbox(cardList) {
  let version = cardList.dataset.inboxVersion;
  while (version) {
    // Browsers limit connections per host, so a hidden tab stops polling.
    if (document.hidden)
      await new Promise((resolve) => document.addEventListener("visibilitychange", resolve, { once: true }));
    try {
      if ((await fetchText(`/console/changes?seen=${version}`)) !== version) version = await refreshInbox(cardList);
    } catch {
      await new Promise((resolve) => setTimeout(resolve, RETRY_DELAY_MILLISECONDS));
    }
  }
}

/**
 * The decision shortcuts apply only to the focused card.
 * @param {KeyboardEvent} event
 */
function handleShortcut(event) {
  const { target } = event;
  if (event.ctrlKey || event.metaKey || event.altKey || !(target instanceof HTMLElement)) return;
  if (target.matches("input:not([type=checkbox]), textarea, select")) return;
  const key = event.key.toLowerCase();
  const cards = queryAll(".request");
  const card = cards.find((candidate) => candidate.contains(target));
  if (key === "j" || key === "k") {
    const nextCard = cards[card ? cards.indexOf(card) + (key === "j" ? 1 : -1) : 0];
    nextCard?.focus({ preventScroll: true });
    nextCard?.scrollIntoView({ block: "nearest" });
  } else if (card && !event.repeat && /^[ad1-9]$/.test(key)) {
    queryAll(`[aria-keyshortcuts="${key}"], [name=findings][value="${key}"]`, card)[0]?.click();
  }
}

// Remove the `done` parameter, so that a reload does not repeat the notice.
const currentUrl = new URL(location.href);
if (currentUrl.searchParams.has("done")) {
  currentUrl.searchParams.delete("done");
  history.replaceState(null, "", currentUrl);
}

updateTimeElements();
setInterval(updateTimeElements, 1000);
document.addEventListener("keydown", handleShortcut);
for (const cardList of queryAll("#cards")) void pollInbox(cardList);
