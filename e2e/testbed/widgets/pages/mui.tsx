// Name: name. Country (Select): country. Fruit (Autocomplete): fruit. Accept terms: terms.
// Notifications (Switch): notifications. Volume (Slider): volume. Archive, then Confirm: dialog, archived.
import {
  Autocomplete, Button, Checkbox, Dialog, DialogActions, DialogContent, DialogTitle,
  FormControlLabel, MenuItem, Slider, Switch, TextField,
} from "@mui/material";
import { mount, useReported } from "../react";

mount(() => {
  const [name, setName] = useReported("name", "");
  const [country, setCountry] = useReported("country", "");
  const [fruit, setFruit] = useReported<string | null>("fruit", null);
  const [terms, setTerms] = useReported("terms", false);
  const [notifications, setNotifications] = useReported("notifications", false);
  const [volume, setVolume] = useReported("volume", 30);
  const [dialog, setDialog] = useReported("dialog", false);
  const [archived, setArchived] = useReported("archived", 0);
  return (
    <>
      <TextField label="Name" value={name} onChange={(e) => setName(e.target.value)} />
      <TextField select label="Country" value={country} onChange={(e) => setCountry(e.target.value)}>
        <MenuItem value="fr">France</MenuItem>
        <MenuItem value="jp">Japan</MenuItem>
        <MenuItem value="pe">Peru</MenuItem>
      </TextField>
      <Autocomplete
        options={["Apple", "Apricot", "Banana", "Cherry", "Pineapple"]}
        value={fruit}
        onChange={(_, chosen) => setFruit(chosen)}
        renderInput={(params) => <TextField {...params} label="Fruit" />}
      />
      <FormControlLabel label="Accept terms" control={<Checkbox checked={terms} onChange={(_, on) => setTerms(on)} />} />
      <FormControlLabel label="Notifications" control={<Switch checked={notifications} onChange={(_, on) => setNotifications(on)} />} />
      <Slider aria-label="Volume" step={10} value={volume} onChange={(_, to) => setVolume(to)} />
      <Button variant="contained" onClick={() => setDialog(true)}>Archive</Button>
      <Dialog open={dialog} onClose={() => setDialog(false)}>
        <DialogTitle>Archive the project?</DialogTitle>
        <DialogContent>It will become read-only.</DialogContent>
        <DialogActions>
          <Button onClick={() => setDialog(false)}>Cancel</Button>
          <Button onClick={() => { setArchived(archived + 1); setDialog(false); }}>Confirm</Button>
        </DialogActions>
      </Dialog>
    </>
  );
});
