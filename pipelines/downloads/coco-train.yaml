url: http://images.cocodataset.org/zips/train2017.zip
sha256: "69a8bb58ea5f8f99d24875f21416de2e9ded3178e903f1f7603e283b9e06d929"
credit: "COCO 2017 (Lin et al. 2014). Flickr photos under Creative Commons licences, many non-commercial"
bytes: 19336861798
photos: 118287
