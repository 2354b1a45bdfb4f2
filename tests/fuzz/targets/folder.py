"""Seeds for folder.c: a line of axes, and then the names of files."""

SEEDS = [
    b"\nb_4um_rec0.tif\nb_4um_rec1.tif\nb_4um_rec2.tif\nb_4um_rec2.png\nb_4um_rec_spr.tif",
    b"tcyx,c=2\nt0_c0.pgm\nt0_c1.pgm\nt1_c0.pgm\nt1_c1.pgm",
    b"czyx,z=3\n1.pgm\n2.pgm\n4.pgm",
    b"tyxc\ns1.ome.tif\ns2.ome.tif",
]
WORDS = ".tif .png .raw .nii.gz ,c=2 ,t=3 ,z=1 yx yxc"
