// The editor's text, and typed texts that something replaced. Both outlive a reload of the tab.

const MOST_KEPT = 20;

export class Typing {
  text = null;
  isTyped = false;
  earlier = [];

  constructor(key) {
    this.key = key;
    Object.assign(this, JSON.parse(sessionStorage.getItem(key)));
  }

  type(text) {
    this.keep({ text, isTyped: true });
  }

  /** The same program in other words, so nothing is lost. */
  respell(text) {
    return this.keep({ text });
  }

  /** Null closes the editor. */
  replace(text) {
    this.keep({ text, isTyped: false, earlier: [...this.earlier, ...this.unsaved] });
  }

  /** Bring back the latest replaced text. What it replaces in turn goes to the back of the line. */
  restore() {
    const earlier = [...this.unsaved, ...this.earlier];
    return this.keep({ text: earlier.pop(), isTyped: true, earlier });
  }

  /** The text is now stored elsewhere. */
  forget() {
    this.keep({ text: null, isTyped: false });
  }

  get unsaved() {
    return this.isTyped && this.text?.trim() ? [this.text] : [];
  }

  keep(changes) {
    const { text, isTyped, earlier } = Object.assign(this, changes);
    const kept = { text, isTyped, earlier: earlier.slice(-MOST_KEPT) };
    sessionStorage.setItem(this.key, JSON.stringify(kept));
    return text;
  }
}
