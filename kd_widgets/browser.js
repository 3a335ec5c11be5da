// Runs as the onload of each widget's style sheet. A listener that is added again counts once.
const { limit, tooLarge } = this.dataset;

// Jupyter takes plain keys as commands even in a menu or a slider: "x" would cut the cell.
window.addEventListener('keydown', window.kdKeepKeys ??= press => {
  const command = press.ctrlKey || press.metaKey || press.altKey || press.key == 'Escape'
    || press.shiftKey && press.key == 'Enter';
  const widget = press.target.closest?.('.kd-widget');
  widget?.toggleAttribute('data-lm-suppress-shortcuts', !command);
  if (widget && !command && press.target.matches('select, [type=number]')) press.stopPropagation();
}, true);

// FileUpload keeps its <input> out of the page, so it is caught as the button passes a click on.
window.addEventListener('click', window.kdWeighUploads ??= click => {
  if (!click.target.closest?.('.kd-widget .widget-upload:enabled')) return;
  HTMLInputElement.prototype.click = function () {
    delete HTMLInputElement.prototype.click;
    this.addEventListener('change', () => {
      const files = [...this.files], empty = new DataTransfer();
      if (files.reduce((sum, file) => sum + file.size, 0) <= limit) return;
      files.forEach(file => empty.items.add(new File([], file.name, { type: tooLarge })));
      this.files = empty.files;
    }, { capture: true, once: true });
    this.click();
  };
}, true);
