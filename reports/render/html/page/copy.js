// A button that copies a command.

/** @type {(code: HTMLElement) => Promise<boolean>} */
async function copyText(code) {
  try {
    await navigator.clipboard.writeText(code.textContent);
    return true;
  } catch {
    // Plain HTTP and sandboxed frames have no clipboard API. If this fails too, the text is left
    // selected for the reader to copy.
    getSelection().selectAllChildren(code);
    return document.execCommand("copy");
  }
}

/** @type {(command: HTMLElement) => void} */
function addCopyButton(command) {
  const button = command.appendChild(make("button", { "aria-live": "polite" }, "Copy"));
  button.addEventListener("click", async () => {
    button.textContent = (await copyText(command.querySelector("code"))) ? "Copied" : "Selected";
    setTimeout(() => (button.textContent = "Copy"), 2000);
  });
}
