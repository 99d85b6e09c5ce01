<?php
// A page that lists the objects in an uploaded photo, through PHP's FFI. A failure reaches it as one sentence.
//
//   VELOURS_HEADER=PREFIX/include/velours.h VELOURS_LIBRARY=PREFIX/lib/libvelours.so.1 VELOURS_PIPELINE=belt.yaml \
//     php -d ffi.enable=true -d upload_max_filesize=8M -S 127.0.0.1:8000 index.php
declare(strict_types=1);

final class Velours
{
    private FFI $c;
    private array $handles = [];

    public function __construct()
    {
        // FFI reads C, but not its preprocessor lines.
        $header = preg_replace('/^#ifdef __cplusplus.*?^#endif|^#.*?$/ms', '', file_get_contents(getenv('VELOURS_HEADER')));
        $this->c = FFI::cdef($header, getenv('VELOURS_LIBRARY'));
    }

    /** Calls a function whose last argument is an output of the type `$type*`, and returns that. */
    public function get(string $type, string $function, mixed ...$arguments): FFI\CData
    {
        $output = $this->c->new("$type*");
        if ($this->c->$function(...[...$arguments, FFI::addr($output)]) !== 0) {
            throw new RuntimeException(strtok($this->c->velours_last_error(), "\n"));
        }
        if (!str_starts_with($type, 'const')) {
            $this->handles[] = $output;
        }
        return $output;
    }

    public function __destruct()
    {
        foreach ($this->handles as $handle) {
            $this->c->velours_free($handle);
        }
    }
}

/** Lines such as "metal 0.98". */
function objects_in(string $bytes): array
{
    $velours = new Velours();
    $spec = $velours->get('velours_spec', 'velours_spec_from_file', getenv('VELOURS_PIPELINE'));
    $pipeline = $velours->get('velours_pipeline', 'velours_pipeline_new', $spec, null);
    $session = $velours->get('velours_session', 'velours_session_new', $pipeline, null);
    $photo = $velours->get('velours_photo', 'velours_photo_from_bytes', $bytes, strlen($bytes), null, null);
    $results = $velours->get('velours_results', 'velours_session_process', $session, $photo);
    $value = $velours->get('velours_value', 'velours_results_get', $results, 'unique');
    $instances = $velours->get('const velours_instances', 'velours_value_instances', $value);

    $lines = [];
    for ($i = 0; $i < $instances->count; $i++) {
        $lines[] = sprintf('%s %.2f', $instances->items[$i]->class_name, $instances->items[$i]->score);
    }
    return $lines;
}

$objects = [];
$failure = null;
if ($_SERVER['REQUEST_METHOD'] === 'POST') {
    try {
        if (($_FILES['photo']['error'] ?? null) !== UPLOAD_ERR_OK) {
            throw new RuntimeException('it did not arrive, perhaps because it is too large');
        }
        $objects = objects_in(file_get_contents($_FILES['photo']['tmp_name']));
    } catch (RuntimeException $error) {
        $failure = "The photo could not be checked: {$error->getMessage()}.";
    }
}
?>
<!doctype html>
<meta charset="utf-8">
<title>Check a photo</title>
<form method="post" enctype="multipart/form-data"><input type="file" name="photo" required> <button>Check</button></form>
<?php if ($failure !== null): ?>
<p role="alert"><?= htmlspecialchars($failure) ?></p>
<?php endif ?>
<ul>
<?php foreach ($objects as $object): ?>
  <li><?= htmlspecialchars($object) ?></li>
<?php endforeach ?>
</ul>
