// Controlled inputs. Name: name. Code (upper-cased): code. Digits (drops all else): digits.
// Locked (refuses edits): locked. Notes: notes. Size: size. Gift wrap: gift. Save: saved.
import { mount, useReported } from "../react";

mount(() => {
  const [name, setName] = useReported("name", "");
  const [code, setCode] = useReported("code", "");
  const [digits, setDigits] = useReported("digits", "");
  const [locked] = useReported("locked", "fixed");
  const [notes, setNotes] = useReported("notes", "");
  const [size, setSize] = useReported("size", "s");
  const [gift, setGift] = useReported("gift", false);
  const [saved, setSaved] = useReported("saved", 0);
  return (
    <>
      <label>Name <input value={name} onChange={(e) => setName(e.target.value)} /></label>
      <label>Code <input value={code} onChange={(e) => setCode(e.target.value.toUpperCase())} /></label>
      <label>Digits <input value={digits} onChange={(e) => setDigits(e.target.value.replace(/\D/g, ""))} /></label>
      <label>Locked <input value={locked} onChange={() => {}} /></label>
      <label>Notes <textarea value={notes} onChange={(e) => setNotes(e.target.value)} /></label>
      <label>
        Size{" "}
        <select value={size} onChange={(e) => setSize(e.target.value)}>
          <option value="s">Small</option>
          <option value="m">Medium</option>
          <option value="l">Large</option>
        </select>
      </label>
      <label><input type="checkbox" checked={gift} onChange={(e) => setGift(e.target.checked)} /> Gift wrap</label>
      <button disabled={!name} onClick={() => setSaved(saved + 1)}>Save</button>
    </>
  );
});
