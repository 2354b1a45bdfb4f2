"""OME-TIFF: sets of files, several images, and the metadata that an output takes over."""

from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pytest
import tifffile
from harness import noise, run
from tiffs import as_tzyxc, assert_same, in_tzyxc, info, read, refused

SCHEMA = "http://www.openmicroscopy.org/Schemas/OME/2016-06"
IMAGE = noise((2, 3, 2, 6, 7), np.uint16)
PLANES = list(np.ndindex(IMAGE.shape[:3]))


def uuid(name):
    return "urn:uuid:" + name.encode().hex().ljust(32, "0")


def image_xml(file_of, number=0, extra=""):
    """Describes IMAGE, whose plane at t, z and c is the next page of the file `file_of` names."""
    data, used = "", {}
    for t, z, c in PLANES:
        name = file_of(t, z, c)
        used[name] = used.get(name, -1) + 1
        data += f'<TiffData FirstT="{t}" FirstZ="{z}" FirstC="{c}" IFD="{used[name]}">'
        data += f'<UUID FileName="{name}">{uuid(name)}</UUID></TiffData>'
    sizes = 'SizeX="7" SizeY="6" SizeZ="3" SizeC="2" SizeT="2" Type="uint16"'
    pixels = f'<Pixels ID="Pixels:{number}" DimensionOrder="XYCZT" {sizes}>{data}</Pixels>'
    return f'<Image ID="Image:{number}" Name="Pos{number}">{pixels}{extra}</Image>'


def document(content, name=None):
    own = f' UUID="{uuid(name)}"' if name else ""
    return f'<?xml version="1.0"?><OME xmlns="{SCHEMA}"{own}>{content}</OME>'


def write_file(name, planes, description):
    """Writes the description after the samples, as Bio-Formats does."""
    tifffile.imwrite(
        name, np.array(planes), photometric="minisblack", description="-", metadata=None
    )
    tifffile.tiffcomment(name, description)


def write_set(file_of, content=None):
    names = sorted({file_of(*at) for at in PLANES})
    for name in names:
        planes = [IMAGE[at] for at in PLANES if file_of(*at) == name]
        write_file(name, planes, document(content or image_xml(file_of), name))
    return names


def file_for_slice(t, z, c):
    return f"z{z}.ome.tif"


@pytest.mark.parametrize(
    "file_of",
    [file_for_slice, lambda t, z, c: f"c{c}.ome.tif", lambda t, z, c: f"t{t}z{z}c{c}.ome.tif"],
    ids=["slices", "channels", "planes"],
)
def test_any_file_of_a_set_reads_as_the_whole_set(file_of):
    names = write_set(file_of)
    for name in [names[0], names[-1]]:
        assert_same(read(name, "--host-memory", "1K")[0], in_tzyxc(IMAGE, "TZCYX"))
    assert_same(as_tzyxc(names[-1]), in_tzyxc(IMAGE, "TZCYX"))


def test_a_file_is_known_by_its_uuid_after_it_is_renamed():
    write_set(file_for_slice)
    Path("z1.ome.tif").rename("mine.tif")
    assert_same(read("mine.tif")[0], in_tzyxc(IMAGE, "TZCYX"))


def test_a_set_with_a_missing_or_foreign_file_is_refused():
    write_set(file_for_slice)
    Path("z2.ome.tif").write_bytes(Path("z1.ome.tif").read_bytes())
    assert "another set" in refused("z0.ome.tif")
    Path("z2.ome.tif").unlink()
    assert "z2.ome.tif" in refused("z0.ome.tif")
    assert_same(read("z0.ome.tif", "--axes", "tcyx,c=2")[0], in_tzyxc(IMAGE[:, 0], "TCYX"))
    with open("z0.ome.tif", "rb") as pipe:
        assert "pipe" in run("-i", "-", "-o", "out.npy", stdin=pipe, status=1).stderr


def test_a_description_cannot_name_a_file_in_another_folder():
    Path("set").mkdir()
    write_set(file_for_slice, image_xml(file_for_slice).replace('"z1', '"../z1'))
    Path("z0.ome.tif").rename("set/z0.ome.tif")
    assert "same folder" in refused("set/z0.ome.tif")


@pytest.mark.parametrize("master", ["set.companion.ome", "z0.ome.tif"])
def test_a_file_whose_description_is_in_another(master):
    write_set(file_for_slice, f'<BinaryOnly MetadataFile="{master}" UUID="{uuid(master)}"/>')
    whole = document(image_xml(file_for_slice), master)
    if master.endswith(".tif"):
        tifffile.tiffcomment(master, whole)
    else:
        Path(master).write_text(whole)
    assert_same(read("z2.ome.tif")[0], in_tzyxc(IMAGE, "TZCYX"))
    Path(master).unlink()
    assert master in refused("z2.ome.tif")


def test_a_file_for_each_position_reads_as_its_own_position():
    names = ["Pos0.ome.tif", "Pos1.ome.tif"]
    content = "".join(image_xml(lambda *at, n=name: n, i) for i, name in enumerate(names))
    for i, name in enumerate(names):
        write_file(name, IMAGE.reshape(-1, 6, 7) // (i + 1), document(content, name))
    assert_same(read(names[1])[0], as_tzyxc(names[1], 1))
    assert_same(read(names[1], "--select", "Pos0")[0], as_tzyxc(names[0], 0))
    assert [image["name"] for image in info(names[1])["images"]] == ["Pos0", "Pos1"]
    Path(names[0]).unlink()
    assert_same(read(names[1])[0], in_tzyxc(IMAGE // 2, "TZCYX"))


def test_several_images_in_one_file_are_selected():
    with tifffile.TiffWriter("in.ome.tif") as file:
        file.write(IMAGE, metadata={"axes": "TZCYX", "PhysicalSizeX": 2})
        file.write(noise((4, 5, 3), np.uint8), metadata={"PhysicalSizeX": 3})
        file.write(IMAGE[0], metadata={"axes": "CTYX", "PhysicalSizeX": 4})
    assert "several images" in refused("in.ome.tif")
    for series in range(3):
        ours, about = read("in.ome.tif", "--select", series)
        assert_same(ours, as_tzyxc("in.ome.tif", series))
        assert about["spacing"][0] == 2 + series


def test_planes_that_were_never_written_are_refused():
    xml = image_xml(lambda *at: "in.tif")
    xml = xml[: xml.index('<TiffData FirstT="1"')] + "</Pixels></Image>"
    write_file("in.tif", IMAGE.reshape(-1, 6, 7), document(xml, "in.tif"))
    assert "describes 12 pages but has 6" in refused("in.tif")


def test_a_further_axis_within_z_is_not_taken_for_slices():
    tifffile.imwrite("in.ome.tif", IMAGE[0], photometric="minisblack", metadata={"axes": "ZAYX"})
    assert "ModuloAlongZ" in refused("in.ome.tif")
    assert_same(read("in.ome.tif", "--axes", "ztyx,t=2")[0], in_tzyxc(IMAGE[0], "ZTYX"))


def test_a_further_axis_within_the_channels_is_named():
    tifffile.imwrite("in.ome.tif", noise((2, 5, 6, 7), np.uint16), metadata={"axes": "CEYX"})
    assert "ModuloAlongC" in run("-i", "in.ome.tif", "-o", "out.npy").stderr


@pytest.mark.parametrize("names, expected", [(["a"], ["a"]), (["a", "b"], list("aaabbb"))])
def test_the_name_of_an_rgb_page_follows_its_samples(names, expected):
    metadata = {"axes": "CYXS", "Channel": {"Name": names}}
    tifffile.imwrite("in.ome.tif", noise((len(names), 6, 7, 3), np.uint8), metadata=metadata)
    run("-i", "in.ome.tif", "-o", "out.ome.tif")
    with tifffile.TiffFile("out.ome.tif") as file:
        channels = ElementTree.fromstring(file.ome_metadata).findall(".//{*}Channel")
    assert [channel.get("Name") for channel in channels] == expected


def write_with_edited_description(old, new):
    metadata = {"axes": "TZYX", "Channel": {"Name": ["a"]}}
    tifffile.imwrite("in.ome.tif", IMAGE[:, :, 0], photometric="minisblack", metadata=metadata)
    xml = tifffile.tiffcomment("in.ome.tif").encode()
    assert old in xml
    tifffile.tiffcomment("in.ome.tif", xml.replace(old, new))


@pytest.mark.parametrize(
    "old, new",
    [(b"<?xml", b"\n <?xml"), (b'"a"', b'"\xb5"'), (b'PlaneCount="6"', b'PlaneCount="0"')],
)
def test_a_lax_description_reads_as_in_tifffile(old, new):
    write_with_edited_description(old, new)
    with tifffile.TiffFile("in.ome.tif") as file:
        assert file.series[0].axes == "TZYX"
    assert_same(read("in.ome.tif")[0], as_tzyxc("in.ome.tif"))


@pytest.mark.parametrize("old, new", [(b"</Image>", b""), (b'IFD="0"', b'IFD="2"')])
def test_the_refusal_of_a_description_names_the_way_out(old, new):
    write_with_edited_description(old, new)
    assert "--axes" in refused("in.ome.tif")
    assert_same(read("in.ome.tif", "--axes", "tzyx,t=2")[0], in_tzyxc(IMAGE[:, :, 0], "TZYX"))


def test_a_palette_only_colours_the_measurements():
    image, colours = noise((5, 6, 7), np.uint8), noise((3, 256), np.uint16)
    tifffile.imwrite("in.ome.tif", image, colormap=colours, metadata={"axes": "ZYX"})
    run("-i", "in.ome.tif", "-o", "out.ome.tif")
    assert_same(read("out.ome.tif")[0], in_tzyxc(image, "ZYX"))
    with tifffile.TiffFile("out.ome.tif") as file:
        assert_same(file.pages.first.colormap, colours)


def write_described(path, dtype=np.uint16):
    channels = {"Name": ["DAPI", "GFP", "RFP", "Cy5"], "EmissionWavelength": [461, 509, 584, 670]}
    planes = {"PositionX": [100] * 20, "PositionXUnit": ["µm"] * 20, "DeltaT": list(range(20))}
    metadata = {"axes": "ZCYX", "Name": "Well <A1>", "Channel": channels, "Plane": planes}
    metadata |= {"PhysicalSizeX": 0.5, "PhysicalSizeY": 0.5, "PhysicalSizeZ": 2}
    tifffile.imwrite(path, noise((5, 4, 6, 7), dtype), photometric="minisblack", metadata=metadata)


def image_of(path):
    with tifffile.TiffFile(path) as file:
        return tifffile.xml2dict(file.ome_metadata)["OME"]["Image"]


def test_channels_wavelengths_and_positions_survive_a_blur():
    write_described("in.ome.tif")
    assert not run("-i", "in.ome.tif", "-o", "out.ome.tif", "gaussian sigma=1").stderr
    before, after = image_of("in.ome.tif"), image_of("out.ome.tif")
    assert after["Name"] == before["Name"]
    for element in ["Channel", "Plane"]:
        assert after["Pixels"][element] == before["Pixels"][element]


def test_they_follow_a_pick_and_a_crop():
    write_described("in.ome.tif", np.uint8)
    run("-i", "in.ome.tif", "-o", "out.tif", "channels pick=3,0,1 ! crop x=4 z=3")
    pixels = image_of("out.tif")["Pixels"]
    found = [(channel["Name"], channel["EmissionWavelength"]) for channel in pixels["Channel"]]
    assert found == [("Cy5", 670), ("DAPI", 461), ("GFP", 509)]
    times = {(plane["TheZ"], plane["TheC"]): plane["DeltaT"] for plane in pixels["Plane"]}
    assert times == {(z, c): 4 * (z + 3) + k for z in range(2) for c, k in enumerate([3, 0, 1])}
    assert {plane["PositionX"] for plane in pixels["Plane"]} == {102}


def test_what_an_output_cannot_carry_is_named_in_one_warning():
    write_described("in.ome.tif")
    warning = run("-i", "in.ome.tif", "-o", "out.nii").stderr
    assert warning.count("\n") == 1
    assert "wavelengths" in warning and "channel names" in warning


def test_the_microscope_is_kept_and_annotations_are_named():
    instrument = (
        '<Instrument ID="Instrument:0"><Objective ID="Objective:0" LensNA="1.4"/></Instrument>'
    )
    notes = '<StructuredAnnotations><TagAnnotation ID="Annotation:0"/></StructuredAnnotations>'
    xml = image_xml(lambda *at: "in.tif", extra='<AnnotationRef ID="Annotation:0"/>')
    xml = xml.replace("<Pixels", '<ObjectiveSettings ID="Objective:0"/><Pixels')
    write_file("in.tif", IMAGE.reshape(-1, 6, 7), document(instrument + xml + notes, "in.tif"))
    assert "annotations" in run("-i", "in.tif", "-o", "out.tif").stderr
    with tifffile.TiffFile("out.tif") as file:
        kept = tifffile.xml2dict(file.ome_metadata)["OME"]
        assert "Annotation" not in file.ome_metadata
    assert kept["Instrument"]["Objective"]["LensNA"] == 1.4
    assert kept["Image"]["ObjectiveSettings"]["ID"] == "Objective:0"


def test_a_folder_that_is_one_set_reads_as_the_set_whatever_its_files_are_called():
    Path("set").mkdir()
    for name in write_set(lambda t, z, c: f"part{c}.tif"):
        Path(name).rename(f"set/{name}")
    assert_same(read("set")[0], in_tzyxc(IMAGE, "TZCYX"))
    assert "not the folder" in refused("set", "--axes", "czyx")
