"""Images for tests."""

from io import BytesIO

from PIL import Image

from tuppence.workspace.content.images import fitted_image


def picture(size=(200, 100), format="PNG", mode="RGB", color="red", **options):
    Image.new(mode, size, color).save(saved := BytesIO(), format, **options)
    return saved.getvalue()


def attached(size=(200, 100), name="shot.png"):
    return fitted_image(name, BytesIO(picture(size)))
