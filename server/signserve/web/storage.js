// What the page remembers in the browser. It works without, should the browser forbid that or be full.

function memory(kind) {
  return {
    get(key) {
      try {
        return JSON.parse(window[kind].getItem(`signserve ${key}`));
      } catch {
        return null;
      }
    },
    set(key, value) {
      try {
        window[kind].setItem(`signserve ${key}`, JSON.stringify(value));
      } catch {}
    },
  };
}

/** Until the tab is closed. What a visitor signed is kept here alone, since a kiosk is shared. */
export const inTab = memory("sessionStorage");
export const inBrowser = memory("localStorage");
